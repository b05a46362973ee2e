#include "apps/daemon/mqtt/broker/link.h"

#include <fmt/format.h>
#include <mosquitto.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <random>

#include "api/os/descriptor.h"
#include "apps/daemon/log.h"
#include "apps/daemon/mqtt/broker/connection.h"
#include "apps/net/url.h"

namespace pl {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

/// While input keeps coming, the socket is read only this often, so that streams are stepped in batches and
/// threads wake less.
constexpr Clock::duration kGatheringTime = 3ms;
constexpr Clock::duration kFirstPause = 100ms;
constexpr Clock::duration kLongestPause = 5s;

}  // namespace

/// The thread holds the mutex except while it waits or talks to the broker. The thread may outlive the link,
/// but once `is_closing` it touches nothing outside this.
struct Link::Shared : std::enable_shared_from_this<Shared> {
  enum class Phase { Away, Opening, Open, Ready };

  Shared(EventLoop& its_loop, BrokerSettings broker, std::shared_ptr<Journal> its_journal,
         Subscription subscription, Task listener)
      : loop(its_loop),
        settings(std::move(broker)),
        journal(std::move(its_journal)),
        filter(std::move(subscription.filter)),
        retained_filters(std::move(subscription.retained_filters)),
        most_untaken_bytes(subscription.most_untaken_bytes),
        on_news(std::move(listener)),
        redeliveries(std::move(subscription.redeliveries)) {}

  void run();
  void talk(Connection& connection, Lock& lock);
  void note(Connection::News news);
  void receive(Connection::Delivery delivery);
  void announce();
  void wake() const { eventfd_write(wake_event.get(), 1); }
  std::string title() const {
    return fmt::format("MQTT {} {}", filter.empty() ? "output to" : "input from",
                       to_string(Authority{settings.host, std::to_string(settings.port)}));
  }

  EventLoop& loop;
  const BrokerSettings settings;
  const std::shared_ptr<Journal> journal;
  const std::string filter;
  const std::vector<std::string> retained_filters;
  const Index most_untaken_bytes;
  const Task on_news;
  const Descriptor wake_event{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};

  std::mutex mutex;
  std::condition_variable closing;
  bool is_closing = false;
  bool is_announced = false;
  Phase phase = Phase::Away;
  std::deque<Publication> received;
  Index received_bytes = 0;
  Redeliveries redeliveries;
  SendQueue outgoing;
};

void Link::Shared::run() {
  std::minstd_rand random(std::random_device{}());
  bool is_mqtt5 = true;
  std::string last_fault;
  Lock lock(mutex);
  for (Clock::duration pause = kFirstPause; !is_closing; pause = std::min(2 * pause, kLongestPause)) {
    const Clock::time_point began = Clock::now();
    Connection connection(settings, filter, retained_filters, is_mqtt5);
    try {
      talk(connection, lock);
    } catch (const std::exception& fault) {
      if (!lock) lock.lock();
      if (is_closing && phase == Phase::Opening) return;
      note(connection.take_news());
      const bool is_new = std::exchange(last_fault, fault.what()) != fault.what() || phase == Phase::Ready;
      // All the other results wait while the one that the broker hangs up on is sought.
      if (outgoing.note_end(/*was_hang_up=*/!connection.has_timed_out())) pause = kFirstPause;
      if (connection.was_version_refused()) is_mqtt5 = !is_mqtt5;
      if (is_new) log_warning(fmt::format("{} is down, and will be tried again: {}", title(), last_fault));
    }
    if (is_closing && phase == Phase::Opening) return;
    // Only a connection that lasted resets the back-off. Two daemons with one id disconnect each other at
    // once, and would otherwise do so ten times a second.
    if (phase == Phase::Ready && Clock::now() - began > kLongestPause) pause = kFirstPause;
    phase = Phase::Away;
    announce();
    const double share = std::uniform_real_distribution(0.5, 1.0)(random);
    closing.wait_for(lock, share * pause, [this] { return is_closing; });
  }
}

void Link::Shared::talk(Connection& connection, Lock& lock) {
  const auto unlocked = [&](auto action) {
    lock.unlock();
    action();
    lock.lock();
  };
  phase = Phase::Opening;
  unlocked([&] { connection.open(); });
  if (is_closing) return;
  phase = Phase::Open;
  for (Clock::time_point next_exchange; !is_closing;) {
    if (phase == Phase::Open && connection.is_ready()) {
      phase = Phase::Ready;
      log_info(title() + " is up");
      if (connection.qos() == 0)
        log_warning(title() +
                    " has only QoS 0, so a lost connection loses messages; raise the broker's max_qos");
      announce();
    }
    if (phase == Phase::Ready) outgoing.send(connection);
    note(connection.take_news());
    const bool reads = filter.empty() || received_bytes < most_untaken_bytes;
    unlocked([&] {
      // Acknowledgements and results are queued, and leave only in `exchange`.
      journal->flush();
      if (!connection.is_behind()) std::this_thread::sleep_until(next_exchange);
      connection.exchange(wake_event.get(), reads);
      if (!filter.empty()) next_exchange = Clock::now() + kGatheringTime;
      eventfd_t wakes = 0;
      eventfd_read(wake_event.get(), &wakes);
    });
    note(connection.take_news());
  }
  unlocked([&] {
    journal->flush();
    connection.close();
  });
}

void Link::Shared::note(Connection::News news) {
  for (Connection::Delivery& delivery : news.received) receive(std::move(delivery));
  for (const Connection::Answer& answer : news.answers) outgoing.note_answer(answer);
  if (!news.received.empty() || outgoing.has_news()) announce();
}

void Link::Shared::receive(Connection::Delivery delivery) {
  Publication& message = delivery.publication;
  const bool was_seen = redeliveries.note(delivery.packet_id, message.topic, message.payload);
  if (was_seen && delivery.is_dup) return;
  if (!message.is_retained) {
    const Index arrival = message.arrival.time_since_epoch() / std::chrono::nanoseconds(1);
    message.entry = journal->append(
        {JournalEntry::Kind::Input, message.topic, message.payload, arrival, delivery.packet_id});
  }
  received_bytes += received.emplace_back(std::move(message)).bytes();
}

void Link::Shared::announce() {
  if (std::exchange(is_announced, true)) return;
  loop.post([self = shared_from_this()] {
    Lock lock(self->mutex);
    self->is_announced = false;
    lock.unlock();
    self->on_news();
  });
}

Link::Link(EventLoop& loop, BrokerSettings settings, std::shared_ptr<Journal> journal,
           Subscription subscription, Task on_news)
    : shared_(std::make_shared<Shared>(loop, std::move(settings), std::move(journal), std::move(subscription),
                                       std::move(on_news))) {
  mosquitto_lib_init();
  thread_ = std::thread([shared = shared_] { shared->run(); });
}

Link::~Link() {
  close();
  Lock lock(shared_->mutex);
  // Nothing can interrupt the look-up of a name, or a call to a host that does not answer.
  const bool is_stuck = shared_->phase == Shared::Phase::Opening;
  lock.unlock();
  is_stuck ? thread_.detach() : thread_.join();
}

bool Link::is_up() const {
  const Lock lock(shared_->mutex);
  return shared_->phase == Shared::Phase::Ready;
}

std::vector<Publication> Link::take(Index most) {
  const Lock lock(shared_->mutex);
  if (shared_->received_bytes >= shared_->most_untaken_bytes) shared_->wake();
  std::vector<Publication> taken;
  taken.reserve(std::min<Index>(most, std::ssize(shared_->received)));
  for (auto& received = shared_->received; !received.empty() && std::ssize(taken) < most;
       received.pop_front())
    shared_->received_bytes -= taken.emplace_back(std::move(received.front())).bytes();
  if (!shared_->received.empty()) shared_->announce();
  return taken;
}

Index Link::untaken_bytes() const {
  const Lock lock(shared_->mutex);
  return shared_->received_bytes;
}

std::optional<Index> Link::oldest_untaken() const {
  const Lock lock(shared_->mutex);
  for (const Publication& message : shared_->received) {
    if (!message.is_retained) return message.entry;
  }
  return std::nullopt;
}

void Link::send(Publication publication) {
  const Lock lock(shared_->mutex);
  // The thread is woken once the event loop's present tasks are done, and then sends all their results at
  // once.
  if (shared_->outgoing.is_all_sent()) shared_->loop.post([shared = shared_] { shared->wake(); });
  shared_->outgoing.add(std::move(publication));
}

SendQueue::Receipts Link::take_receipts() {
  const Lock lock(shared_->mutex);
  return shared_->outgoing.take_receipts();
}

void Link::close() {
  const Lock lock(shared_->mutex);
  shared_->is_closing = true;
  shared_->closing.notify_one();
  shared_->wake();
}

bool Link::is_closed() const {
  const Lock lock(shared_->mutex);
  return shared_->is_closing &&
         (shared_->phase == Shared::Phase::Away || shared_->phase == Shared::Phase::Opening);
}

}  // namespace pl
