# libcurl and libcrypto are loaded when they are first needed, so a build wants only their headers.
PREPROCESS += $(if $(call found,libcurl),-DHAVE_CURL $(call flags_of,--cflags,libcurl)) \
              $(if $(call found,libcrypto),-DHAVE_CRYPTO $(call flags_of,--cflags,libcrypto))
