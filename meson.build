project(
  'ksgmi', 'c', 'cython',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>= 1.13',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

cc = meson.get_compiler('c')
if cc.get_argument_syntax() == 'msvc'
  error(
    'ksgmi needs the vector extensions of gcc or clang, and cannot be built with MSVC or clang-cl.',
    'On Windows, install MinGW-w64, put its gcc on the PATH and set CC=gcc.',
  )
endif

py = import('python').find_installation(pure: false)
numpy = dependency('numpy')
openmp = dependency('openmp', required: get_option('openmp'))
system_libraries = [cc.find_library('m', required: false), dependency('dl', required: false)]
kernel_headers = include_directories('ksgmi/_kernel/base')

c_args = [
  '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
  '-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION',
  '-DKSGMI_COMPILER="@0@ @1@"'.format(cc.get_id(), cc.version()),
  '-DKSGMI_VERSION="@0@"'.format(meson.project_version()),
  # The search loops are written as small functions that must dissolve into their callers.
  '-DCYTHON_INLINE=inline __attribute__((always_inline, unused))',
] + cc.get_supported_arguments(
  # Fused multiply-add would round differently from one variant to the next.
  '-ffp-contract=off',
  '-fno-trapping-math',
  '-fno-math-errno',
  '-fno-strict-aliasing',
  '-fwrapv',
  '-funroll-loops',
  '-Wno-maybe-uninitialized',
  '-Wno-psabi',
)
sanitize = get_option('b_sanitize') not in ['none', '', []]
bounds_checks = sanitize.to_string('True', 'False')
if sanitize
  # gcc's `undefined` leaves this check out. Line numbers alone make a much faster build than -g.
  c_args += ['-DKSGMI_SANITIZE=1', '-fsanitize=float-cast-overflow', '-g1', '-fno-unroll-loops']
endif

mingw_gcc = host_machine.system() == 'windows' and cc.get_id() == 'gcc'
# Python does not look on the PATH for a module's DLLs, so the compiler's runtimes are linked in.
link_args = mingw_gcc ? ['-static'] : []

variants = {'baseline': []}
avx2 = ['-mavx2', '-mbmi', '-mbmi2', '-mpopcnt']
if mingw_gcc
  # There gcc aligns the stack to only 16 bytes, yet spills wider vectors with aligned moves.
  avx2 += '-Wa,-muse-unaligned-vector-move'
endif
avx512 = avx2 + ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mprefer-vector-width=512']
if (
  get_option('dispatch')
  and host_machine.cpu_family() == 'x86_64'
  and cc.has_multi_arguments(avx512)
  and cc.links('int main(void) { return __builtin_cpu_supports("avx512vl"); }')
)
  variants += {'avx2': avx2, 'avx512': avx512}
  c_args += '-DKSGMI_DISPATCH'
endif

foreach variant, isa : variants
  py.extension_module(
    '_core_' + variant, 'ksgmi/_core.pyx',
    cython_args: ['--module-name', 'ksgmi._core_' + variant, '-X', 'boundscheck=' + bounds_checks],
    c_args: c_args + isa,
    include_directories: kernel_headers,
    dependencies: [numpy, openmp, system_libraries],
    link_args: link_args,
    subdir: 'ksgmi',
    install: true,
  )
endforeach

foreach module : ['_platform', 'cython_api']
  py.extension_module(
    module, 'ksgmi' / module + '.pyx',
    c_args: c_args,
    include_directories: kernel_headers,
    dependencies: [openmp, system_libraries],
    link_args: link_args,
    subdir: 'ksgmi',
    install: true,
  )
endforeach

# Keeps the Cython sources, and any bytecode or old builds beside them, out of the wheel.
list_unshipped = '''
from pathlib import Path
from sys import argv
package = Path(argv[1])
for path in package.rglob("*"):
    if path.suffix not in (".py", ".pyi", ".pxd", ".typed"):
        print(path.relative_to(package))
'''
package = meson.current_source_dir() / 'ksgmi'
unshipped = run_command(py, '-c', list_unshipped, package, check: true).stdout().splitlines()
install_subdir(
  'ksgmi',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_files: unshipped,
)
