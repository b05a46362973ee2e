find_package(CLI11 REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(pulseline ${sources})
# This is the top layer, so it may include any folder.
target_include_directories(pulseline PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(pulseline
  PRIVATE pulseline_api CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::sndfile ${CSV_LIBRARY} Threads::Threads)
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_DEFINITIONS PULSELINE_VERSION="${PROJECT_VERSION}")
