package census

import (
	"sync"
	"time"
)

// A process stops after so many failed tries in a row, rather than spend days on an index that is down.
// Once it has been served a package its addresses are right, so it first sits out an outage of some length.
const (
	maxStreak      = 10
	outagePatience = 15 * time.Minute
)

// streak counts a process's failed tries since its last result.
type streak struct {
	mu       sync.Mutex
	failures int
	began    time.Time
	proven   bool
}

// end notes a result. Only one that was served proves anything: a wrong address gives results too.
func (s *streak) end(served bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures, s.proven = 0, s.proven || served
}

// extend counts a failure, and returns the streak's length and whether it is time to stop.
func (s *streak) extend(now time.Time) (failures int, hopeless bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failures++; s.failures == 1 {
		s.began = now
	}
	return s.failures, s.failures >= maxStreak && (!s.proven || now.Sub(s.began) >= outagePatience)
}
