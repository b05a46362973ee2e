# The libraries that no build goes without: the system's, or else a pinned release.

find_package(Threads REQUIRED)

find_package(fmt 9 QUIET)
if(NOT fmt_FOUND)
  pulseline_fetch(fmt fmt-12.2.0 https://github.com/fmtlib/fmt/archive/refs/tags/12.2.0.tar.gz
    8b852bb5aa6e7d8564f9e81394055395dd1d1936d38dfd3a17792a02bebd7af0 LICENSE)
  pulseline_compile_fetched(pulseline_fmt STATIC ${fetched}/include ${fetched}/src/format.cc)
  add_library(fmt::fmt ALIAS pulseline_fmt)
endif()

# Eigen 5 would refuse a request for 3.4, so the version is compared here.
find_package(Eigen3 QUIET NO_MODULE)
if(Eigen3_FOUND AND Eigen3_VERSION VERSION_GREATER_EQUAL 3.4)
  set(PULSELINE_EIGEN Eigen3::Eigen)
else()
  pulseline_fetch(Eigen eigen-3.4.0 https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.bz2
    b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626 COPYING.MPL2 COPYING.BSD COPYING.APACHE)
  set(PULSELINE_EIGEN pulseline::eigen)
  pulseline_headers(pulseline::eigen ${fetched})
endif()

find_package(hwy 1.0.3 QUIET)
if(NOT hwy_FOUND)
  pulseline_fetch(Highway highway-1.4.0 https://github.com/google/highway/archive/refs/tags/1.4.0.tar.gz
    e72241ac9524bb653ae52ced768b508045d4438726a303f10181a38f764a453c LICENSE)
  set(hwy_VERSION 1.4.0)
  pulseline_compile_fetched(pulseline_hwy STATIC ${fetched}
    ${fetched}/hwy/abort.cc ${fetched}/hwy/per_target.cc ${fetched}/hwy/targets.cc)
  target_compile_definitions(pulseline_hwy PUBLIC HWY_STATIC_DEFINE)
  add_library(hwy::hwy ALIAS pulseline_hwy)
endif()

find_package(nlohmann_json 3.11 QUIET)
if(NOT nlohmann_json_FOUND)
  pulseline_fetch(nlohmann-json json-3.11.3 https://github.com/nlohmann/json/archive/refs/tags/v3.11.3.tar.gz
    0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406 LICENSE.MIT)
  pulseline_headers(nlohmann_json::nlohmann_json ${fetched}/include)
endif()

if(PULSELINE_ONNX)
  find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
  if(NOT PROTOZERO_INCLUDE_DIR)
    pulseline_fetch(protozero protozero-1.8.1 https://github.com/mapbox/protozero/archive/refs/tags/v1.8.1.tar.gz
      6c7a896f1dc08435e8cd4f3780ff688cd0bfce6890599b755f6f3cb36398dc25 LICENSE.md LICENSE.from_folly)
    set(PROTOZERO_INCLUDE_DIR ${fetched}/include)
  endif()
endif()

if(NOT PULSELINE_APPS)
  return()
endif()

find_package(CLI11 2 QUIET)
if(NOT CLI11_FOUND)
  pulseline_fetch(CLI11 CLI11-2.7.2 https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.7.2.tar.gz
    46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da LICENSE)
  pulseline_headers(CLI11::CLI11 ${fetched}/include)
endif()

# Part of the system everywhere but on Windows.
if(WIN32)
  find_package(Iconv QUIET)
else()
  find_package(Iconv REQUIRED)
  # Where GNU libiconv is installed too, as in a conda environment, its header hides the C library's.
  find_library(GNU_ICONV_LIBRARY iconv)
  if(GNU_ICONV_LIBRARY)
    target_link_libraries(Iconv::Iconv INTERFACE ${GNU_ICONV_LIBRARY})
  endif()
endif()
if(NOT Iconv_FOUND)
  pulseline_fetch(win-iconv win-iconv-0.0.10 https://github.com/win-iconv/win-iconv/archive/refs/tags/v0.0.10.tar.gz
    58493387c7c9c70d61e711ec2feec5db0a59d164556642d2b427dde4ef756bc1 readme.txt)
  enable_language(C)
  pulseline_compile_fetched(pulseline_iconv STATIC ${fetched} ${fetched}/win_iconv.c)
  target_compile_definitions(pulseline_iconv PUBLIC WINICONV_CONST=)
  add_library(Iconv::Iconv ALIAS pulseline_iconv)
endif()

find_library(CSV_LIBRARY csv)
find_path(CSV_INCLUDE_DIR csv.h)
if(CSV_LIBRARY AND CSV_INCLUDE_DIR)
  pulseline_headers(pulseline_csv ${CSV_INCLUDE_DIR})
  target_link_libraries(pulseline_csv INTERFACE ${CSV_LIBRARY})
else()
  set(commit b1d5212831842ee5869d99bc208a21837e4037d5)
  pulseline_fetch(libcsv libcsv-${commit} https://github.com/rgamble/libcsv/archive/${commit}.tar.gz
    328ccd918edeeeea52164f7c43500d3ce2f039594c0c81b0aa2e6041bce88ec4 COPYING)
  # It is under the LGPL, so it stays a library of its own, which users can replace.
  enable_language(C)
  pulseline_compile_fetched(pulseline_csv SHARED ${fetched} ${fetched}/libcsv.c)
  set_target_properties(pulseline_csv PROPERTIES OUTPUT_NAME csv)
  set(PULSELINE_FETCHED_CSV ON)
endif()
