package jobs

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"github.com/gaprof/gaprof/internal/result"
)

const (
	// newsFor keeps a webhook that has just been set up from being told of every past night.
	newsFor = 48 * time.Hour
	// River waits n⁴ seconds after the nth try, so these take about 11 hours.
	webhookTries = 12
	// maxListed cases are named in a message's text.
	maxListed = 10
)

// A redirect is a failure, since it would turn the POST into a GET.
var webhookClient = &http.Client{Timeout: 15 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// news is the new regressions of one gate, as they wait in the queue.
type news struct {
	Run      string   `json:"run"`
	Findings []string `json:"findings"`
}

func (news) Kind() string { return "gaprof_webhook" }

// message is what the webhook is sent.
type message struct {
	Event    string `json:"event"`
	Campaign string `json:"campaign"`
	Run      string `json:"run"`
	URL      string `json:"url"`
	// Text is what Slack and Mattermost show.
	Text  string        `json:"text"`
	Cases []result.Case `json:"cases"`
}

func (s *Service) announce(ctx context.Context) error {
	return s.Store.Announce(ctx, time.Now().Add(-newsFor), func(tx *sql.Tx, run string, findings []string) error {
		_, err := s.queue.InsertTx(ctx, tx, news{run, findings}, &river.InsertOpts{Queue: webhookQueue, MaxAttempts: webhookTries})
		return err
	})
}

func (s *Service) deliver(ctx context.Context, job *river.Job[news]) error {
	gate, err := s.Store.Gate(ctx, job.Args.Run)
	if err != nil || gate == nil {
		return err
	}
	if err = s.post(ctx, s.message(gate, job.Args.Findings)); err != nil {
		s.log.Warn("cannot call the webhook", "run", gate.Run, "try", job.Attempt, "of", webhookTries, "error", err)
	}
	return err
}

// chatText keeps what an app has named from being a mention or a link in a chat.
var chatText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "\n", " ")

func (s *Service) message(gate *result.Gate, findings []string) message {
	m := message{
		Event: result.Regression, Campaign: gate.Campaign, Run: gate.Run, URL: s.config.Link + "/runs/" + gate.Run,
		Cases: slices.DeleteFunc(gate.Cases, func(c result.Case) bool { return !slices.Contains(findings, c.Finding) }),
	}
	m.Text = fmt.Sprintf("gaprof: regression in `%s`: %s", chatText.Replace(m.Campaign), m.URL)
	for _, c := range m.Cases[:min(len(m.Cases), maxListed)] {
		m.Text += fmt.Sprintf("\n• `%s: %s`", chatText.Replace(c.Endpoint), chatText.Replace(c.Reason))
	}
	if more := len(m.Cases) - maxListed; more > 0 {
		m.Text += fmt.Sprintf("\nand %d more", more)
	}
	return m
}

// post returns errors without the URL, which is often a secret: River stores them.
func (s *Service) post(ctx context.Context, m message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.config.Webhook, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	answer, err := webhookClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	defer answer.Body.Close()
	if answer.StatusCode/100 != 2 {
		return fmt.Errorf("it answered with status %d", answer.StatusCode)
	}
	return nil
}
