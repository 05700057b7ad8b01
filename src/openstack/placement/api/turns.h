#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>

namespace berth::placement {

// Lets only so many threads work at once, in the order in which they came.
class Turns {
 public:
  explicit Turns(std::size_t at_once) : free_(at_once) {}

  // Waits for a turn, and has it for as long as it lives.
  class Turn {
   public:
    explicit Turn(Turns& turns) : turns_(turns) { turns_.take(); }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { turns_.give_back(); }

    // Goes to the back of the line, if there is one.
    void yield() {
      turns_.give_back();
      turns_.take();
    }

   private:
    Turns& turns_;
  };

 private:
  struct Waiter {
    std::condition_variable wake;
    bool has_turn = false;
  };

  void take();
  void give_back();

  std::mutex mutex_;
  std::size_t free_;  // None while anyone waits.
  std::deque<Waiter*> line_;
};

}  // namespace berth::placement
