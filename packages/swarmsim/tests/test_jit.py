from swarmsim.jit import kernel


def test_a_kernel_that_has_nowhere_to_be_cached_still_compiles():
    typed_at_the_prompt = eval("lambda x: 2 * x")
    assert kernel(typed_at_the_prompt)(21) == 42
