/* copy PACKED_CELLS OUT OPTIONS writes the cells as an HFile, in batches of changing sizes. */
#include "check.h"

int main(int argc, char **argv) {
  REQUIRE(argc == 4);
  size_t size, count;
  char *batch = read_file(argv[1], &size);
  hfk_cell *cells = unpack(batch, size, &count);
  hfk_writer writer;
  OK(hfk_writer_open(argv[2], argv[3], &writer, &message));
  for (size_t done = 0, step = 1, taken; done < count; done += taken, step++) {
    OK(hfk_writer_append(writer, cells + done, step < count - done ? step : count - done, &taken, &message));
  }
  OK(hfk_writer_close(writer, &message));
  free(cells);
  free(batch);
  return 0;
}
