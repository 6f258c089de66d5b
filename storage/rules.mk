# libcurl is loaded when it is first needed, so a build wants only its headers.
PREPROCESS += $(if $(call found,libcurl),-DHAVE_CURL $(call flags_of,--cflags,libcurl))
