# Fails unless OBJECT defines exactly one external symbol, TABLE, and runs nothing at start-up.
# Any other, such as an inline std:: function, could be linked into code for a lesser CPU.

execute_process(COMMAND ${NM} --defined-only --demangle ${OBJECT}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9a-f]+ [A-Zuvw] [^\n]+" external "${symbols}")
if(NOT external MATCHES "^[0-9a-f]+ . raggedrnn::kernels::${TABLE}$")
  message(FATAL_ERROR "Expected ${TABLE} alone, got: ${external}")
endif()
if(symbols MATCHES "_GLOBAL__sub_I")
  message(FATAL_ERROR "${OBJECT} has code that runs at start-up")
endif()
