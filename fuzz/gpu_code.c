/* For libFuzzer: the simulator's reader of GPU code. docs/limits.md has the command. */
#include "gpu_code.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct reading reading = read_gpu_code(data, size, (struct card){80 + size % 50, size % 2, 82});
  if (strlen(reading.images) >= sizeof reading.images) abort();
  if (reading.fit != NOT_GPU_CODE && !*reading.images) abort();
  return 0;
}

#ifdef REPLAY
/* Without libFuzzer: runs each file through the above, and prints the cards that take it. */
int main(int count, char **paths) {
  static uint8_t buffer[1 << 16];
  for (int index = 1; index < count; index++) {
    FILE *file = fopen(paths[index], "rb");
    size_t size = fread(buffer, 1, sizeof buffer, file);
    fclose(file);
    /* Of the exact size, so that the sanitizer sees any read beyond it. */
    uint8_t *data = memcpy(malloc(size), buffer, size);
    LLVMFuzzerTestOneInput(data, size);
    for (int arch = 30; arch < 200; arch++)
      if (read_gpu_code(data, size, (struct card){arch, 0, 0}).fit == RUNS) printf("%d ", arch);
    puts("");
    free(data);
  }
}
#endif
