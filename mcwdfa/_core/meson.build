if meson.get_compiler('c').get_id() == 'msvc'
  error('The kernels use the vector extensions of GCC and Clang: build with one of them.')
endif

checked = get_option('checked')
sanitizers = []
if checked
  sanitizers = ['-fsanitize=address,undefined,bounds', '-fno-sanitize-recover=all', '-g']
endif

# Cython runs once; its output is compiled once for each instruction level.
kernels_c = custom_target(
  input: 'kernels.pyx',
  output: 'kernels.c',
  depfile: 'kernels.c.dep',
  command: [
    meson.get_compiler('cython').cmd_array(),
    ['--directive', 'boundscheck=' + checked.to_string('True', 'False')],
    ['--depfile', '--module-name', 'mcwdfa._core.kernels', '@INPUT@', '-o', '@OUTPUT@'],
  ],
)

levels = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  levels += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mfma'],
  }
endif

foreach level, flags : levels
  py.extension_module(
    'kernels_' + level,
    kernels_c,
    c_args: flags + sanitizers + [
      '-DPyInit_kernels=PyInit_kernels_' + level,
      '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
      '-ffp-contract=fast',
      '-fno-math-errno',
    ],
    link_args: sanitizers,
    dependencies: dependency('numpy'),
    install: true,
    subdir: 'mcwdfa/_core',
  )
endforeach

py.extension_module('cpu', 'cpu.pyx', install: true, subdir: 'mcwdfa/_core')
py.install_sources('__init__.py', 'cpu.pyi', 'kernels.pyi', subdir: 'mcwdfa/_core')
