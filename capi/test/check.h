/* What the C tests share. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hfilekit.h"

static char *message;

#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)

/* Requires a call's status and a part of its message, which it then frees. */
#define EXPECT(status, text, call) expect(call, status, text, #call, __FILE__, __LINE__)
#define OK(call) EXPECT(HFK_OK, NULL, call)

static inline void require(int holds, const char *what, const char *file, int line) {
  if (!holds) {
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    exit(1);
  }
}

static inline void expect(hfk_status got, hfk_status want, const char *text, const char *call, const char *file, int line) {
  if (got != want || (text == NULL ? message != NULL : message == NULL || strstr(message, text) == NULL)) {
    fprintf(stderr, "%s:%d: %s\n  gave %d, \"%s\"; want %d, \"%s\"\n", file, line, call, got, message ? message : "", want,
            text ? text : "");
    exit(1);
  }
  hfk_free(message);
  message = NULL;
}

static inline hfk_bytes text(const char *s) { return (hfk_bytes){s, strlen(s)}; }

static inline char *read_file(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  REQUIRE(file != NULL && fseek(file, 0, SEEK_END) == 0);
  *size = (size_t)ftell(file);
  rewind(file);
  char *data = malloc(*size);
  REQUIRE(fread(data, 1, *size, file) == *size && fclose(file) == 0);
  return data;
}

/* Turns a packed batch into cells that point into it, on a little-endian machine. The caller frees them. */
static inline hfk_cell *unpack(const char *batch, size_t size, size_t *count) {
  hfk_cell *cells = malloc(size / 32 * sizeof *cells);
  *count = 0;
  for (const char *at = batch; at < batch + size;) {
    hfk_cell *cell = &cells[(*count)++];
    hfk_bytes *fields[] = {&cell->row, &cell->family, &cell->qualifier, &cell->value, &cell->tags};
    uint32_t sizes[5];
    memcpy(&cell->timestamp, at, 8);
    memcpy(&cell->type, at + 8, 4);
    memcpy(sizes, at + 12, sizeof sizes);
    at += 32;
    for (int i = 0; i < 5; at += sizes[i++]) {
      *fields[i] = (hfk_bytes){at, sizes[i]};
    }
  }
  return cells;
}

#endif
