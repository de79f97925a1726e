package source

import "testing"

func TestFramesCorrectAGuess(t *testing.T) {
	for _, c := range []struct {
		Frames
		guess, want bool
	}{
		{Frames{}, true, true},
		{Frames{App: []string{"com.acme"}}, true, false},
		{Frames{App: []string{"org.other"}}, false, true},
		{Frames{Library: []string{"Pad.java"}}, false, true},
		{Frames{App: []string{"com.acme"}, Library: []string{"com.acme.util"}}, false, true},
		{Frames{App: []string{"com.acme.util"}, Library: []string{"com.acme"}}, true, false},
	} {
		if c.IsLibrary("com.acme.util.Pad.left", "Pad.java", c.guess) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
