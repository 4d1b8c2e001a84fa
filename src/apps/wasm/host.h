/* What passes between the core and the worker that hosts it (web/src/wasm/module.ts). */
#ifndef OXL_APPS_WASM_HOST_H
#define OXL_APPS_WASM_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WASM_EXPORT __attribute__((used))

/* ---- host.c ---- */

/* Makes the desk. With one thread, no other is ever started. */
WASM_EXPORT bool wasm_start(int threads);
/* Room for a request; NULL when memory runs out. */
WASM_EXPORT uint8_t *wasm_reserve(size_t size);
/* Frees the request, and gives its reply to wasm_deliver. */
WASM_EXPORT void wasm_answer(uint8_t *request, size_t size, int ticket);
/* During a pause: whether a command would get its turn. If not, only `cancel` may be sent. */
WASM_EXPORT bool wasm_is_free(void);

/* ---- threads.c ---- */

void wasm_set_threads(int threads);

/* ---- library.js ---- */

void wasm_deliver(int ticket, const char *reply, size_t size); /* NULL when memory has run out. */
int wasm_lock(int descriptor, int operation);
bool wasm_should_pause(void);
void wasm_pause(void); /* Lets the worker take in and answer other requests. */

/* A thread has one decoder. This gives the bytes that it has written; see iconv.c. */
bool wasm_open_decoder(const char *encoding);
int wasm_decode(const char *in, size_t size, bool has_more, char *out);

#endif
