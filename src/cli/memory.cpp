#include "cli/memory.h"

#include <mimalloc.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "cli/command.h"

namespace berth::cli {

void end_out_of_memory() {
  std::fputs("berth: out of memory\n", stderr);
  std::_Exit(static_cast<int>(ExitCode::kBadInput));
}

// Debian's mimalloc aborts without asking the handler of C++.
void end_when_out_of_memory() {
  std::set_new_handler(end_out_of_memory);
  mi_register_error(
      [](int error, void*) {
        if (error == ENOMEM) end_out_of_memory();
      },
      nullptr);
}

// mimalloc's own option would take the pages that an operator has set aside for workloads.
void use_huge_pages() {
  std::size_t bytes = std::size_t{2} << 30;
  mi_arena_id_t arena = 0;
  if (mi_reserve_os_memory_ex(bytes, /*commit=*/true, /*allow_large=*/false, /*exclusive=*/false,
                              &arena) != 0) {
    return;
  }
  // The arena fills from its start. In a virtual machine, a fresh huge page can cost more than a
  // small question gains by it.
  constexpr std::size_t kInSmallPages = std::size_t{256} << 20;
  char* const start = static_cast<char*>(mi_arena_area(arena, &bytes));
  madvise(start + kInSmallPages, bytes - kInSmallPages, MADV_HUGEPAGE);
}

}  // namespace berth::cli
