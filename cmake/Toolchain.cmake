set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Compiling and linting go mostly on headers, so a folder's files are taken several at a time. A name
# in an anonymous namespace must therefore be unique within its library.
option(CMAKE_UNITY_BUILD "Compile several source files as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

# Each new compiler has new warnings, and those must not stop a user's build. They are errors with
# the compilers that the project is checked with.
if("${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^(GNU 12|Clang 19)\\.")
  set(as_errors -Werror)
endif()
add_compile_options(
  -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual ${as_errors}
  # Designated initialisers leave fields at their defaults on purpose.
  -Wno-missing-field-initializers
  # Scores equal kube-scheduler's to the integer only if no multiply and add are fused.
  -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 raises these inside std::string, std::optional and std::vector (GCC bugs 105329, 80635
  # and 99098).
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-free-nonheap-object)
  # It takes the files of a batch for headers.
  add_compile_options(-Wno-subobject-linkage)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    # It raises this for the text of a temporary Symbol, which lives on in the table of symbols.
    add_compile_options(-Wno-dangling-reference)
  endif()
else()
  # Clang raises this inside the std::stable_sort of libstdc++ 12.
  add_compile_options(-Wno-deprecated-declarations)
  # And this for a `this` that only a generic lambda's body uses.
  add_compile_options(-Wno-unused-lambda-capture)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Paths relative to the checkout, so that several checkouts share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
