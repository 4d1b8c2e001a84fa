# CPack runs this on the staged files: where Debian differs from a plain install.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
file(RENAME ${share}/doc/onnxlab/LICENSE ${share}/doc/onnxlab/copyright)
if(EXISTS ${share}/man)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
  execute_process(COMMAND gzip -9n ${share}/man/man1/onnxlab.1 COMMAND_ERROR_IS_FATAL ANY)
endif()
