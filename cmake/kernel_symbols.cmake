# Writes a line to OUTPUT for each of the kernels' OBJECTS: its source, and then "+name" for each of
# our symbols that it defines and "-name" for each that it needs.
set(lines "")
foreach(object ${OBJECTS})
  execute_process(COMMAND ${NM} -P -g ${object} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE ".*/(src/kernels/[a-z]+/[^/]+\\.c)\\.[a-z]+$" "\\1" line "${object}")
  string(REGEX MATCHALL "\n_?oxl_[a-z0-9_]+ [TDRSU]" symbols "\n${listing}")
  list(TRANSFORM symbols REPLACE "\n_?(.*) U" " -\\1")
  list(TRANSFORM symbols REPLACE "\n_?(.*) ." " +\\1")
  string(APPEND lines ${line} ${symbols} " \n")
endforeach()
file(WRITE ${OUTPUT} "${lines}")
