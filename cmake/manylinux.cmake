# A toolchain file for wheels. PULSELINE_MANYLINUX, in the environment, names a conda-forge environment with GCC and
# the headers of glibc 2.28.

set(root $ENV{PULSELINE_MANYLINUX})
set(triple ${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu)
set(CMAKE_C_COMPILER ${root}/bin/${triple}-gcc)
set(CMAKE_CXX_COMPILER ${root}/bin/${triple}-g++)

# The user's C++ runtime may be older than the compiler's, so ours goes inside, where no other module can see it.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL,--as-needed")
endforeach()

set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
set(CMAKE_PREFIX_PATH ${root} ${root}/${triple}/sysroot/usr)
set(ENV{PKG_CONFIG_LIBDIR} ${root}/lib/pkgconfig)
