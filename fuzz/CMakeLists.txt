add_library(pulseline_fuzz_targets STATIC loading.cpp reading.cpp)
target_include_directories(pulseline_fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(pulseline_fuzz_targets PUBLIC pulseline_daemon)

add_executable(fuzz_replay replay.cpp)
target_link_libraries(fuzz_replay PRIVATE pulseline_fuzz_targets)
add_test(NAME fuzz_inputs COMMAND fuzz_replay WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# This needs Clang, and the flags that scripts/fuzz gives it.
add_executable(fuzz_all EXCLUDE_FROM_ALL main.cpp mutate.cpp mutate_model.cpp)
target_include_directories(fuzz_all SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(fuzz_all PRIVATE pulseline_fuzz_targets)
target_link_options(fuzz_all PRIVATE -fsanitize=fuzzer)
