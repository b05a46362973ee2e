#include "apps/daemon/card/microphone.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/daemon/log.h"
#include "engine/error.h"

namespace pl {
namespace {

using namespace std::chrono_literals;

/// To the daemon, a name that matches nothing is no bad call: the device may be plugged in later.
void expect_device(const DeviceList& list, const CardChoice& choice) try {
  choose_input_device(list, choice);
} catch (const Error& error) {
  throw std::runtime_error(error.what());
}

}  // namespace

Microphone::Microphone(EventLoop& loop, CardChoice choice, CardNeeds needs, Listener listener)
    : loop_(loop), choice_(std::move(choice)), needs_(needs), listener_(std::move(listener)) {
  try {
    open();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& fault) {
    report_absence(fault);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void Microphone::open() {
  const DeviceList list = list_devices(choice_.backend);
  expect_device(list, choice_);
  const CardSetup setup = choose_setup(list, choice_, needs_);
  std::unique_ptr<SoundCard> card = open_sound_card(setup);
  const CardFormat format = card->format();
  const auto take = std::make_shared<Take>(format);
  const auto record = [take, block = format.block](auto inputs, auto) { take->ring.write(inputs, block); };
  if (const auto denial = card->start(record)) log_warning("the sound card: " + *denial);

  // If this device goes, no other is to be heard in its place, though its number and the default may change.
  const std::string& name = setup.input.device.name;
  const auto is_namesake = [&](const Device& device) { return device.name == name && device.inputs > 0; };
  if (std::count_if(list.devices.begin(), list.devices.end(), is_namesake) == 1) choice_.device = name;
  choice_.backend = setup.backend;

  log_info(fmt::format("capturing from {} device '{}' at {} Hz, in blocks of {}", setup.backend, name,
                       setup.rate, format.block));
  card_ = std::move(card);
  alarm_ = {};
  absence_.clear();
  loop_.post([on_take = listener_.on_take, take] { on_take(take); });
}

void Microphone::watch(const std::stop_token& stop) {
  constexpr auto kTick = 50ms;
  constexpr Index kTicksBetweenAttempts = 2s / kTick;
  for (Index waited = 0; !stop.stop_requested(); std::this_thread::sleep_for(kTick)) {
    try {
      if (card_) {
        card_->check();
        if (const auto warning = alarm_.check(*card_)) report("the sound card: " + *warning);
      } else if (++waited % kTicksBetweenAttempts == 0) {
        open();
      }
    } catch (const std::exception& fault) {
      card_.reset();
      report_absence(fault);
    }
  }
}

void Microphone::report(std::string fault) {
  loop_.post([on_fault = listener_.on_fault, fault = std::move(fault)] { on_fault(fault); });
}

void Microphone::report_absence(const std::exception& fault) {
  if (std::exchange(absence_, fault.what()) != fault.what()) report(absence_);
}

}  // namespace pl
