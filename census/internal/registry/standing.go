package registry

import "strings"

// Standing is what decides which of a name's rows is its current entry.
type Standing struct {
	Deleted bool

	latest             bool
	version            string
	published, updated int64
}

// Standing returns the entry's standing, which shares no memory with it.
func (e *Entry) Standing() Standing {
	return Standing{
		Deleted: e.Deleted(), latest: e.Latest, version: strings.Clone(e.Version),
		published: e.Published.UnixMicro(), updated: e.Updated.UnixMicro(),
	}
}

// Updated returns the time of the last change, in microseconds.
func (s Standing) Updated() int64 { return s.updated }

// Supersedes reports whether this row takes the place of one of the same name that came before it.
// A newer state of one version wins. Between versions the one marked latest does, and as pages
// are separate queries, which can mark two, then the one that is not deleted and then the newer.
func (s Standing) Supersedes(earlier Standing) bool {
	switch {
	case s.version == earlier.version && s.updated != earlier.updated:
		return s.updated > earlier.updated
	case s.latest != earlier.latest:
		return s.latest
	case s.Deleted != earlier.Deleted:
		return s.Deleted == (s.version == earlier.version)
	case s.published != earlier.published:
		return s.published > earlier.published
	}
	return s.updated >= earlier.updated
}
