project(
  'mcwdfa',
  'c',
  'cython',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.4',
  default_options: ['buildtype=release'],
)

py = import('python').find_installation(pure: false)

install_subdir(
  'mcwdfa',
  install_dir: py.get_install_dir(),
  exclude_directories: ['_core', '__pycache__'],
  install_tag: 'python-runtime',
)
subdir('mcwdfa/_core')
