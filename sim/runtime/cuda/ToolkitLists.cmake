# Source files that are generated from the installed CUDA Toolkit.

# A weak definition of every function in the given libraries. The per-thread-stream variants note what stream 0
# means, and jump to the plain function with its arguments intact; the others stop the run by name, unless a definition
# in this folder replaces them.
function(b200sim_write_fallbacks output)
  execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${ARGN}
                  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " T (__)?cu[A-Za-z0-9_]+" names "${symbols}")
  list(TRANSFORM names REPLACE "^ T " "")
  list(REMOVE_DUPLICATES names)
  set(text [[
#define DEFINE(name, code) __asm__(".text\n.weak " #name "\n.type " #name ", @function\n" #name ":\n" code "\n");
#define SAVE "push %rdi\npush %rsi\npush %rdx\npush %rcx\npush %r8\npush %r9\npush %rax\n"
#define RESTORE "pop %rax\npop %r9\npop %r8\npop %rcx\npop %rdx\npop %rsi\npop %rdi\n"
#define FORWARD(name, plain) DEFINE(name, SAVE "call b200sim_use_per_thread_stream@PLT\n" RESTORE "jmp " #plain "@PLT")
#define MISSING(name) DEFINE(name, "lea 1f(%rip), %rdi\njmp b200sim_stop_at_call@PLT\n1: .asciz \"" #name "\"")
]])
  foreach(name IN LISTS names)
    string(REGEX REPLACE "_pt(sz|ds)$" "" plain ${name})
    if(NOT plain STREQUAL name AND plain IN_LIST names)
      string(APPEND text "FORWARD(${name}, ${plain})\n")
    else()
      string(APPEND text "MISSING(${name})\n")
    endif()
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "@text@" @ONLY)
endfunction()

# `{code, "name"},` for each enumerator in the toolkit's header that starts with the pattern.
function(b200sim_write_error_names output header pattern)
  find_file(path ${header} PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  set(enumerator "^ *((${pattern})[A-Za-z0-9_]*) *= *([0-9]+).*")
  file(STRINGS ${path} lines REGEX "${enumerator}")
  list(TRANSFORM lines REPLACE "${enumerator}" "{\\3, \"\\1\"},")
  list(JOIN lines "\n" text)
  file(CONFIGURE OUTPUT ${output} CONTENT "@text@\n" @ONLY)
endfunction()
