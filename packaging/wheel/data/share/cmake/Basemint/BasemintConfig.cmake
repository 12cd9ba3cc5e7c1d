# Makes a CTest test of each case of a basemint.toml. `basemint cmake` prints this file. It needs CMake 3.19.
#
#   basemint_discover_tests(
#     [CONFIG file]                 default: basemint.toml in the current source folder
#     [CASES id-or-glob...]         default: every case
#     [TAGS expression]             as for `basemint check -m`
#     [PREFIX text]                 goes before each test's name
#     [LABELS label...]             besides each case's tags
#     [ARGS option...]              more options for `basemint check`
#     [ENVIRONMENT name=value...]   as in "SOLVER=$<TARGET_FILE:solver>"
#     [PROPERTIES name value...])   more properties of each test
#
# The cases are listed each time that ctest starts, so a new one needs no new build.

if(CMAKE_VERSION VERSION_LESS 3.19)
  message(FATAL_ERROR "basemint_discover_tests() needs CMake 3.19 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.19...3.31)

# Sets `out` to the rest, each as a quoted argument.
function(_basemint_quote out)
  set(quoted "")
  set(nth 1)
  while(nth LESS ARGC)
    # A bracket argument holds anything but its own end.
    string(APPEND quoted " [=======[${ARGV${nth}}]=======]")
    math(EXPR nth "${nth} + 1")
  endwhile()
  set(${out} "${quoted}" PARENT_SCOPE)
endfunction()

function(basemint_discover_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "CONFIG;TAGS;PREFIX" "CASES;LABELS;ARGS;ENVIRONMENT;PROPERTIES")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "basemint_discover_tests() does not know: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(arg_ARGS MATCHES "(^|;)(--(html|junit|markdown|results|shard))([=;]|$)")
    message(FATAL_ERROR "ARGS cannot hold ${CMAKE_MATCH_2}, which is for a whole sweep: each test checks one case.\n"
      "For one report, run `basemint check --compare-only` after ctest.")
  endif()
  if(NOT DEFINED arg_CONFIG)
    set(arg_CONFIG basemint.toml)
  endif()
  get_filename_component(config "${arg_CONFIG}" ABSOLUTE)
  if(NOT EXISTS "${config}" OR IS_DIRECTORY "${config}")
    message(FATAL_ERROR "${config} is no file. Give basemint_discover_tests() the project's basemint.toml as CONFIG.")
  endif()
  get_filename_component(folder "${config}" DIRECTORY)
  # The wheel puts this file in share/cmake/Basemint, beside its bin.
  find_program(BASEMINT_EXECUTABLE basemint HINTS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin" REQUIRED)
  if(DEFINED arg_TAGS)
    set(arg_TAGS "--tags=${arg_TAGS}")
  endif()
  set(reuse --reuse-needed)
  if(arg_ARGS MATCHES "(^|;)--(compare-only|from-dir|reuse-needed)")
    set(reuse "")
  endif()
  # These bear on which cases there are, and on their timeouts.
  string(REGEX MATCHALL "--(scheduler|variant)[=;][^;]+" shared "${arg_ARGS}")
  _basemint_quote(program "${BASEMINT_EXECUTABLE}" --config "${config}")
  _basemint_quote(selection ${shared} ${arg_TAGS} -- ${arg_CASES})
  _basemint_quote(options ${arg_ARGS})
  _basemint_quote(environment ${arg_ENVIRONMENT})
  _basemint_quote(properties WORKING_DIRECTORY "${folder}" ENVIRONMENT "${arg_ENVIRONMENT}" ${arg_PROPERTIES})
  _basemint_quote(folder "${folder}")
  _basemint_quote(prefix "${arg_PREFIX}")
  _basemint_quote(labels "${arg_LABELS}")
  _basemint_quote(cmake "${CMAKE_COMMAND}" -E env)

  string(CONFIGURE [==[
execute_process(
  COMMAND @cmake@ @environment@ @program@ cmake --tests @selection@
  WORKING_DIRECTORY @folder@
  OUTPUT_VARIABLE _basemint_tests ERROR_VARIABLE _basemint_errors RESULT_VARIABLE _basemint_status)
# An error here stops ctest, whichever tests were asked for: those that could not be listed may be among them.
if(NOT _basemint_status EQUAL 0)
  message(FATAL_ERROR "basemint cannot list the cases:\n ${_basemint_errors}")
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.19...3.31)
set(_basemint_prefix @prefix@)
set(_basemint_labels @labels@)

# `basemint cmake --tests` prints a call of this for each case. Empty arguments are not set.
function(basemint_test case tags timeout cost provides requires)
  set(name "${_basemint_prefix}${case}")
  if(requires STREQUAL "")
    add_test("${name}" @program@ check @options@ -- "${case}")
  else()
    add_test("${name}" @program@ check @reuse@ @options@ -- "${case}")
  endif()
  string(REGEX REPLACE "^;|;$" "" LABELS "${_basemint_labels};${tags}")
  set(TIMEOUT "${timeout}")
  set(COST "${cost}")
  set(FIXTURES_SETUP "${provides}")
  set(FIXTURES_REQUIRED "${requires}")
  foreach(property LABELS TIMEOUT COST FIXTURES_SETUP FIXTURES_REQUIRED)
    if(NOT "${${property}}" STREQUAL "")
      set_tests_properties("${name}" PROPERTIES ${property} "${${property}}")
    endif()
  endforeach()
  set_tests_properties("${name}" PROPERTIES @properties@)
endfunction()

cmake_language(EVAL CODE "${_basemint_tests}")
cmake_policy(POP)
]==] script @ONLY)

  string(SHA1 id "${script}")
  string(SUBSTRING "${id}" 0 10 id)
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/basemint-tests-${id}")
  get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_configurations)
    file(GENERATE OUTPUT "${stem}-$<LOWER_CASE:$<CONFIG>>.cmake" CONTENT "${script}")
    file(WRITE "${stem}.cmake" "string(TOLOWER \"\${CTEST_CONFIGURATION_TYPE}\" _basemint_type)
if(NOT EXISTS \"${stem}-\${_basemint_type}.cmake\")
  message(FATAL_ERROR \"Give ctest one of the build's configurations, with -C.\")
endif()
include(\"${stem}-\${_basemint_type}.cmake\")\n")
  else()
    file(GENERATE OUTPUT "${stem}.cmake" CONTENT "${script}")
  endif()
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${stem}.cmake")
endfunction()

cmake_policy(POP)
