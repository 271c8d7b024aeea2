package census

import (
	"testing"
	"time"
)

func TestAStreakOfFailuresEnds(t *testing.T) {
	stopsAt := func(s *streak, gap time.Duration) int {
		for now := time.Now(); ; now = now.Add(gap) {
			if failures, hopeless := s.extend(now); hopeless || failures == 1000 {
				return failures
			}
		}
	}
	var s streak
	if got := stopsAt(&s, time.Second); got != 10 {
		t.Errorf("with no result yet, it stops after %d failures", got)
	}
	s.end(false)
	if got := stopsAt(&s, time.Second); got != 10 {
		t.Errorf("with only a missing package for a result, it stops after %d failures", got)
	}
	for gap, want := range map[time.Duration]int{time.Second: 901, time.Minute: 16, time.Hour: 10} {
		s.end(true)
		if got := stopsAt(&s, gap); got != want {
			t.Errorf("failing every %s after a result, it stops after %d failures, want %d", gap, got, want)
		}
	}
}
