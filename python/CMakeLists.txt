if(PULSELINE_PYTHON)
  set(Python_EXECUTABLE ${PULSELINE_PYTHON})
endif()
if(PULSELINE_TARGET_PYTHON)
  include(cross.cmake)
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED NO_CMAKE_FIND_ROOT_PATH)

# The stable ABI is used only if the wheel asks for it, with `wheel.py-api`.
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
get_target_property(nanobind_library _native LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX ^nanobind)
target_compile_options(${nanobind_library} PRIVATE -w)
target_link_libraries(_native PRIVATE pulseline_train)
target_compile_definitions(_native PRIVATE PULSELINE_VERSION="${PROJECT_VERSION}")

if(SKBUILD)
  include(wheel.cmake)
endif()

# With links to the sources beside the module, this build folder serves as a PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/pulseline)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/pulseline pulseline/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/pulseline/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
