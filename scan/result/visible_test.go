package result

import "testing"

func TestVisible(t *testing.T) {
	for text, want := range map[string]string{
		"plain 日本語":       "plain 日本語",
		"a\u200bb":        "a⟨U+200B⟩b",
		"\x1b[2Jgone\r":   "⟨U+001B⟩[2Jgone⟨U+000D⟩",
		"one\ntwo":        "one two",
		"\U000E0041\xff":  "⟨U+E0041⟩⟨0xFF⟩",
		"\u202eabc\u3164": "⟨U+202E⟩abc⟨U+3164⟩",
	} {
		if got := Visible(text); got != want {
			t.Errorf("Visible(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestClip(t *testing.T) {
	for text, want := range map[string]string{"": "", "äbc": "äbc", "äbcd": "äb…"} {
		if got := Clip(text, 3); got != want {
			t.Errorf("Clip(%q, 3) = %q, want %q", text, got, want)
		}
	}
}

func TestVisibleJSON(t *testing.T) {
	got := string(VisibleJSON([]byte("{\"ä\":\n\"a\u202e\U000E0041\u009b\xffb\"}")))
	if want := "{\"ä\":\n" + `"a\u202e\udb40\udc41\u009b\ufffdb"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
