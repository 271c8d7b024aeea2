package result

import "testing"

func TestCanonicalNames(t *testing.T) {
	for name, want := range map[string]string{"My_Server": "my-server", "a.-_b": "a-b", "evil_": "evil-", ".evil": "-evil"} {
		if got := PyPI.Canonical(name); got != want {
			t.Errorf("%q on PyPI is %q, want %q", name, got, want)
		}
		if got := NPM.Canonical(name); got != name {
			t.Errorf("%q on npm is %q", name, got)
		}
	}
}
