find_package(doctest QUIET)
if(NOT doctest_FOUND)
  pulseline_fetch(doctest doctest-2.4.12 https://github.com/doctest/doctest/archive/refs/tags/v2.4.12.tar.gz
    73381c7aa4dee704bd935609668cf41880ea7f19fa0504a200e13b74999c2d70)
  pulseline_headers(doctest::doctest ${fetched})
endif()

# Optimising the tests' own code would take far longer than running it does.
add_compile_options(-O0)

# One program for each folder of C++ tests. The Python tests beside them drive the built command.
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(pulseline_test_support OBJECT ${support})
target_include_directories(pulseline_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pulseline_test_support PUBLIC pulseline_api doctest::doctest)
target_compile_definitions(pulseline_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

set(folders engine pulse ops config api train)
if(PULSELINE_APPS)
  list(APPEND folders apps)
endif()
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT PULSELINE_ONNX)
    list(FILTER sources EXCLUDE REGEX "/tests/(api|config)/onnx/")
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE pulseline_test_support)
  add_test(NAME ${folder} COMMAND ${folder}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
target_link_libraries(api_tests PRIVATE pulseline::pulseline)
target_link_libraries(train_tests PRIVATE pulseline_train)
if(PULSELINE_APPS)
  target_link_libraries(apps_tests PRIVATE pulseline_live pulseline_offline $<TARGET_NAME_IF_EXISTS:pulseline_daemon>)
endif()

# A program for the Python test that compares gradients with PyTorch's.
add_executable(gradients train/tools/gradients.cpp)
target_include_directories(gradients PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gradients PRIVATE pulseline_train)
