/*
 * writers PACKED_CELLS OUT OPTIONS  prints the nanoseconds that a warm process takes to write the cells.
 * writers OUT                       prints its resident pages before and after 10,000 opens and closes.
 */
#include <time.h>
#include <unistd.h>

#include "../../../capi/test/check.h"

enum { BATCH = 1000 };

static long long now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static long long write_file(const char *path, const char *options, const hfk_cell *cells, size_t count) {
  unlink(path);
  long long start = now();
  hfk_writer writer;
  OK(hfk_writer_open(path, options, &writer, &message));
  for (size_t done = 0; done < count; done += BATCH) {
    OK(hfk_writer_append(writer, cells + done, count - done < BATCH ? count - done : BATCH, NULL, &message));
  }
  OK(hfk_writer_close(writer, &message));
  return now() - start;
}

static void open_and_close(const char *path, int times) {
  hfk_cell cell = {.row = text("row"), .family = text("cf"), .value = text("value")};
  while (times-- > 0) {
    write_file(path, NULL, &cell, 1);
  }
  long pages;
  FILE *statm = fopen("/proc/self/statm", "r");
  REQUIRE(fscanf(statm, "%*d %ld", &pages) == 1 && fclose(statm) == 0);
  printf("%ld\n", pages);
}

int main(int argc, char **argv) {
  if (argc == 2) {
    open_and_close(argv[1], 2000);
    open_and_close(argv[1], 10000);
    return 0;
  }
  size_t size, count;
  char *batch = read_file(argv[1], &size);
  hfk_cell *cells = unpack(batch, size, &count);
  /* The same layout as the Go side has: a row's cells share its key, and the rest lies close together. */
  char *data = malloc(size), *end = data;
  for (size_t i = 0; i < count; i++) {
    hfk_cell *c = &cells[i];
    int same_row = i > 0 && memcmp(c->row.data, c[-1].row.data, c->row.size) == 0;
    hfk_bytes *fields[] = {&c->row, &c->qualifier, &c->value};
    for (int f = same_row; f < 3; end += fields[f++]->size) {
      fields[f]->data = memcpy(end, fields[f]->data, fields[f]->size);
    }
    c->row = same_row ? c[-1].row : c->row;
    c->family = cells[0].family;
  }
  write_file(argv[2], argv[3], cells, count);
  printf("%lld\n", write_file(argv[2], argv[3], cells, count));
  return 0;
}
