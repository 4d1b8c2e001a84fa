#include "apps/server/guards.h"

#include "base/cstring.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>
#include <unistd.h>

oxl_status guard_make_secret(guard_secret *secret, oxl_error *err) {
  unsigned char bytes[GUARD_SECRET_DIGITS / 2];
  if (getentropy(bytes, sizeof bytes))
    return oxl_fail(err, OXL_IO_ERROR, "the system gave no random bytes: %s", strerror(errno));
  for (size_t i = 0; i < sizeof bytes; i++) snprintf(secret->text + 2 * i, 3, "%02x", bytes[i]);
  return OXL_OK;
}

bool guard_secret_matches(const guard_secret *secret, const char *offered) {
  if (!offered || strlen(offered) != GUARD_SECRET_DIGITS) return false;
  volatile int difference = 0;
  for (int i = 0; i < GUARD_SECRET_DIGITS; i++) difference |= offered[i] ^ secret->text[i];
  return !difference;
}

bool guard_host_is_local(const char *host) {
  static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
  for (size_t i = 0; host && i < OXL_COUNT(names); i++) {
    size_t size = strlen(names[i]);
    if (strncasecmp(host, names[i], size) != 0) continue;
    const char *port = host + size;
    return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
  }
  return false;
}

bool guard_origin_is_own(const char *origin, const char *host) {
  static const char scheme[] = "http://";
  return !origin ||
         (oxl_starts_with(origin, scheme) && strcasecmp(origin + strlen(scheme), host) == 0);
}
