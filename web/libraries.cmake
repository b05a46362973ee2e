# The libraries, for WebAssembly. Only their headers are needed, so any prefix that has those will do.

find_path(PULSELINE_WEB_HEADERS hwy/highway.h NO_CMAKE_FIND_ROOT_PATH REQUIRED)
foreach(library fmt::fmt Eigen3::Eigen hwy::hwy nlohmann_json::nlohmann_json Threads::Threads)
  add_library(${library} INTERFACE IMPORTED)
  target_include_directories(${library} INTERFACE ${PULSELINE_WEB_HEADERS})
endforeach()
target_include_directories(Eigen3::Eigen INTERFACE ${PULSELINE_WEB_HEADERS}/eigen3)
target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY FMT_USE_LOCALE=0)
set(PULSELINE_EIGEN Eigen3::Eigen)

# protozero lies among the host's own headers, which must stay off the path.
find_path(PULSELINE_WEB_PROTOZERO protozero/pbf_reader.hpp PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
set(PROTOZERO_INCLUDE_DIR ${PROJECT_BINARY_DIR}/protozero)
file(COPY ${PULSELINE_WEB_PROTOZERO}/protozero DESTINATION ${PROTOZERO_INCLUDE_DIR})

add_compile_options(-msimd128 -fwasm-exceptions)
add_link_options(-msimd128 -fwasm-exceptions)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
