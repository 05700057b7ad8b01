#pragma once

namespace berth::cli {

// Any thread may run out, also where nothing can be thrown. So this allocates and unwinds nothing.
[[noreturn]] void end_out_of_memory();
// Makes every failed allocation call end_out_of_memory().
void end_when_out_of_memory();

// From now on, new memory is kept until the process ends, and much of it comes in huge pages where
// the system gives those. That suits a question, which touches its memory all over and ends soon.
void use_huge_pages();

}  // namespace berth::cli
