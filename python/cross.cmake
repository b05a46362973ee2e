# Stands in for find_package(Python) when the module is for another system, whose interpreter cannot be asked.
# PULSELINE_TARGET_PYTHON is where that system's Python is unpacked. PULSELINE_PYTHON only has to have nanobind.

file(GLOB header ${PULSELINE_TARGET_PYTHON}/include/patchlevel.h ${PULSELINE_TARGET_PYTHON}/include/python3.*/patchlevel.h)
file(STRINGS ${header} version REGEX "define PY_VERSION ")
string(REGEX MATCH "3\\.([0-9]+)" Python_VERSION "${version}")
set(Python_VERSION_MAJOR 3)
set(Python_VERSION_MINOR ${CMAKE_MATCH_1})
set(Python_INTERPRETER_ID Python)
cmake_path(GET header PARENT_PATH Python_INCLUDE_DIRS)

add_executable(Python::Interpreter IMPORTED)
pulseline_headers(Python::Module ${Python_INCLUDE_DIRS})
if(WIN32)
  target_link_libraries(Python::Module INTERFACE ${PULSELINE_TARGET_PYTHON}/python3${Python_VERSION_MINOR}.dll)
  set(NB_SUFFIX .pyd)
else()
  set(NB_SUFFIX .so)
endif()
set(NB_SUFFIX_S ${NB_SUFFIX})
