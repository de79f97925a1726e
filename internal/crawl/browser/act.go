package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gaprof/gaprof/internal/clock"
)

const (
	// A page has settled when quietPolls looks in a row show no request and no change. Together they outlast the
	// delay with which a search box waits for more typing.
	pollEvery  = 100 * time.Millisecond
	quietPolls = 4
	// longestSettle ends the wait for a page that polls or animates, and actionTimeout that for one whose script hangs.
	longestSettle = 10 * time.Second
	actionTimeout = 30 * time.Second
)

// View is what the tab shows.
type View struct {
	URL  *url.URL
	HTML string
}

// Element is the one at an index among those that a selector matches in the latest View.
type Element struct {
	Selector string
	Index    int
}

// call calls a function of JavaScript in the page.
func call[T any](b *Browser, function string, arguments ...any) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, actionTimeout)
	defer cancel()
	encoded, _ := json.Marshal(append([]any{}, arguments...)) // texts and numbers always encode
	return chromedp.Run(ctx, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, encoded)))
}

// Open loads an address anew, and returns what the tab shows once it has settled.
func (b *Browser) Open(address *url.URL) (View, error) {
	ctx, cancel := context.WithTimeout(b.ctx, actionTimeout)
	defer cancel()
	if _, err := chromedp.Call(ctx, page.Navigate, page.NavigateParams{URL: address.String()}); err != nil {
		return View{}, err
	}
	return b.Settle()
}

// Go takes the app's router to an address, as the browser's Back button does. The app keeps its state, and so its login.
func (b *Browser) Go(address *url.URL) (View, error) {
	_, err := call[bool](b, `address => {
		const to = new URL(address);
		if (to.hash && to.pathname == location.pathname) {
			location.hash = to.hash;
			return true;
		}
		history.pushState(null, "", address);
		return dispatchEvent(new PopStateEvent("popstate"));
	}`, address.String())
	if err != nil {
		return b.Open(address) // the tab shows no page of the app
	}
	return b.Settle()
}

// Click clicks an element if it is visible and still has that text, and reports whether it did.
func (b *Browser) Click(e Element, text string) (bool, error) {
	return call[bool](b, `(selector, index, text) => {
		const element = document.querySelectorAll(selector)[index];
		const isSame = element?.textContent === text && element.checkVisibility();
		if (isSame) element.click();
		return isSame;
	}`, e.Selector, e.Index, text)
}

// Type replaces the text of a box if that is visible, and reports whether it did.
func (b *Browser) Type(e Element, text string) (bool, error) {
	isFocused, err := call[bool](b, `(selector, index) => {
		const element = document.querySelectorAll(selector)[index];
		element?.focus();
		element?.select?.();
		return element === document.activeElement;
	}`, e.Selector, e.Index)
	if err != nil || !isFocused {
		return false, err
	}
	ctx, cancel := context.WithTimeout(b.ctx, actionTimeout)
	defer cancel()
	_, err = chromedp.Call(ctx, input.InsertText, input.InsertTextParams{Text: text})
	return err == nil, err
}

// PressEnter presses Enter in the box that was typed into last.
func (b *Browser) PressEnter() error {
	ctx, cancel := context.WithTimeout(b.ctx, actionTimeout)
	defer cancel()
	return chromedp.Do(ctx, chromedp.KeyEvent(kb.Enter))
}

// Settle waits until the page has no request under way and has stopped changing, and returns what it shows.
func (b *Browser) Settle() (View, error) {
	type state struct{ requests, elements int64 }
	var last state
	for quiet, until := 0, time.Now().Add(longestSettle); quiet < quietPolls && time.Now().Before(until); {
		if err := clock.Sleep(b.ctx, pollEvery); err != nil {
			return View{}, err
		}
		// This fails while one document gives way to the next.
		elements, err := call[int64](b, `() => document.readyState == "complete" ? document.getElementsByTagName("*").length : 0`)
		now := state{b.started.Load(), elements}
		quiet++
		if isBusy := err != nil || elements == 0 || now.requests != b.finished.Load(); isBusy || now != last {
			quiet, last = 0, now
		}
	}
	shown, err := call[[2]string](b, `() => [location.href, document.documentElement.outerHTML]`)
	if err != nil {
		return View{}, err
	}
	address, err := url.Parse(shown[0])
	return View{URL: address, HTML: shown[1]}, err
}
