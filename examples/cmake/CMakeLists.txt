# Against an installed pulseline:   cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
# Or building it from a checkout:   cmake -B build -DPULSELINE_SOURCE=FOLDER && cmake --build build

cmake_minimum_required(VERSION 3.21)
project(callback LANGUAGES CXX)

if(PULSELINE_SOURCE)
  include(FetchContent)
  # A real project would give GIT_REPOSITORY and GIT_TAG.
  FetchContent_Declare(pulseline SOURCE_DIR ${PULSELINE_SOURCE})
  FetchContent_MakeAvailable(pulseline)
else()
  find_package(pulseline 0.2 REQUIRED)
endif()

add_executable(callback callback.cpp)
target_link_libraries(callback PRIVATE pulseline::pulseline)
