title: The speed of every package, beside its peers

# Only some benchmarks have a size, and the smoke size leaves the others out.
rows:
  Flocking: {speed: flocking, smoke: {skip: true}}
  Frames to events: {speed: event_arrays, smoke: {speed: event_arrays --frames 3 --repeats 1}}
  Video to events: {speed: event_command, smoke: {speed: event_command --frames 4 --repeats 1}}
  Event files: {speed: event_readers, smoke: {speed: event_readers --frames 4 --repeats 1}}
  Interpolation: {speed: event_interpolation, smoke: {skip: true}}
  evMAP: {speed: evmap, smoke: {skip: true}}
  ELMA: {speed: elma, smoke: {skip: true}}
  KPF files: {speed: kpf, smoke: {speed: kpf --megabytes 0.2}}
