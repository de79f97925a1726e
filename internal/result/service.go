package result

import "time"

// Campaign is a campaign that a server can launch.
type Campaign struct {
	Name   string `json:"name"`
	Target string `json:"target"`
	// Source is its YAML, which holds no secret. Lists leave it out.
	Source string `json:"source,omitempty"`
	// Offered says that it is a file of the operator's, which the server does not change.
	Offered bool      `json:"offered"`
	Updated time.Time `json:"updated,omitzero"`
}

// The kinds of job.
const (
	RunJob     = "run"
	GateJob    = "gate"
	CompareJob = "compare"
	CheckJob   = "check"
	// CrawlJob drafts a campaign, and so is the only kind whose campaign need not exist.
	CrawlJob = "crawl"
)

// Launch says what a job is to do. Zero values mean the campaign's own, or the defaults of the command of the same name.
type Launch struct {
	Campaign string `json:"campaign"`
	Kind     string `json:"kind,omitempty" enum:"run,gate,compare,check,crawl" doc:"The default is run"`
	Seed     int64  `json:"seed,omitempty" doc:"The default is a random one"`
	Requests int    `json:"requests,omitempty" doc:"The budget of each run"`
	Time     string `json:"time,omitempty" doc:"The budget of each run, such as 90s or 5m"`
	// Strategy is for a run, Pin for a gate, and Strategies and Runs for a comparison.
	Strategy   string   `json:"strategy,omitempty" doc:"For a run: ga, classic, forepost or random"`
	Pin        bool     `json:"pin,omitempty" doc:"For a gate: make this run the baseline"`
	Strategies []string `json:"strategies,omitempty" doc:"For a comparison: the first is tested against the others"`
	Runs       int      `json:"runs,omitempty" doc:"For a comparison: the runs of each strategy"`
	// Replace is for a pin, and the rest for a crawl.
	Replace bool     `json:"replace,omitempty" doc:"For a pin: replace a baseline that looks like another app's"`
	Target  string   `json:"target,omitempty" doc:"For a crawl: the app's URL"`
	Login   string   `json:"login,omitempty" doc:"For a crawl: the path of the login form, which TARGET_USER and TARGET_PASSWORD fill"`
	Exclude []string `json:"exclude,omitempty" doc:"For a crawl: patterns of the paths that are never asked for, such as /admin/**"`
}

// The states of a job, beside Running and Done.
const (
	Queued    = "queued"
	Failed    = "failed"
	Cancelled = "cancelled"
)

// Job is a launch, from its wait for a worker to its end.
type Job struct {
	ID string `json:"job"`
	Launch
	Status string `json:"status" enum:"queued,running,done,failed,cancelled"`
	// Reason says why it failed.
	Reason string `json:"reason,omitempty"`
	// Cancelling says that its worker has been asked to stop.
	Cancelling bool `json:"cancelling,omitempty"`
	// Schedule is the one that launched it, if any.
	Schedule string `json:"schedule,omitempty"`
	// Worker is the latest to take it, and Attempts how many have.
	Worker   string    `json:"worker,omitempty"`
	Attempts int       `json:"attempts"`
	Created  time.Time `json:"created"`
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
	// Run or Comparison is set once that is stored. It has the job's own id.
	Run        string `json:"run,omitempty"`
	Comparison string `json:"comparison,omitempty"`
	// Progress is nil until the first request.
	Progress *Progress `json:"progress,omitempty"`
	// Outcome is that of a check or a crawl. Lists leave it out.
	Outcome
}

// Outcome is what a job has found that makes no run.
type Outcome struct {
	Check *Check `json:"check,omitempty"`
	Draft *Draft `json:"draft,omitempty"`
}

// Draft is a campaign that was written from files or by a crawl, and has not been stored.
type Draft struct {
	Source  string `json:"source" doc:"The campaign's YAML"`
	Summary string `json:"summary" doc:"What went into it, and what was left out"`
}

// Active reports whether the job has yet to end.
func (j Job) Active() bool { return j.Status == Queued || j.Status == Running }

// Progress is where the current run of a job stands.
type Progress struct {
	// Run counts from 1 to Runs, which is above 1 only in a comparison.
	Run         int     `json:"run"`
	Runs        int     `json:"runs"`
	Confirming  bool    `json:"confirming"`
	Generation  int     `json:"generation"`
	Requests    int     `json:"requests"`
	Limit       int     `json:"limit"`
	Findings    int     `json:"findings"`
	SlowestMS   float64 `json:"slowest_ms"`
	SecondsLeft float64 `json:"seconds_left"`
}

// Timetable says when to launch what.
type Timetable struct {
	Launch
	Cron string `json:"cron" doc:"Five fields, such as 30 2 * * *"`
	Zone string `json:"zone,omitempty" doc:"Such as Europe/Oslo. The default is UTC"`
}

// Schedule is a stored timetable.
type Schedule struct {
	ID string `json:"schedule"`
	Timetable
	Next time.Time `json:"next"`
}

// States are those of a finding across runs, most urgent first.
var States = []string{Worse, New, Known, Accepted, Fixed}

// Tracked is a finding across runs. Its kind and times are those of the last run that confirmed it.
type Tracked struct {
	ID       string `json:"id"`
	Campaign string `json:"campaign"`
	State    string `json:"state" enum:"worse,new,known,accepted,fixed"`
	Kind     string `json:"kind"`
	Endpoint string `json:"endpoint"`
	// Method is empty for a black box.
	Method string `json:"method,omitempty"`
	// Request is the HTTP method of the slow request, and the start of its URL.
	Request string  `json:"request"`
	SlowMS  float64 `json:"slow_ms"`
	FastMS  float64 `json:"fast_ms"`
	// FixedMS is its time when it was shown to be fixed.
	FixedMS float64 `json:"fixed_ms,omitempty"`
	// Runs counts those that confirmed it.
	Runs      int       `json:"runs"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	LastRun   string    `json:"last_run"`
	// Why is the reason with which it was accepted.
	Why string `json:"why,omitempty"`
	// History has its latest occurrences, oldest first. Lists leave it out.
	History []Occurrence `json:"history,omitempty"`
}

// Occurrence is a finding as one run confirmed it.
type Occurrence struct {
	Run     string    `json:"run"`
	Started time.Time `json:"started"`
	SlowMS  float64   `json:"slow_ms"`
	FastMS  float64   `json:"fast_ms"`
}

// Compared is a comparison in a list.
type Compared struct {
	ID       string    `json:"comparison"`
	Campaign string    `json:"campaign"`
	Started  time.Time `json:"started"`
	Status   string    `json:"status"`
	Verdicts []string  `json:"verdicts"`
}

// GateVerdict is the verdict of one gate.
type GateVerdict struct {
	Run      string    `json:"run"`
	Campaign string    `json:"campaign"`
	Started  time.Time `json:"started"`
	Verdict  string    `json:"verdict"`
	// Pinned says that the run became the baseline, and that nothing was judged.
	Pinned bool `json:"pinned"`
}

// Pinned stands in the place of a pin's verdict wherever people read it.
const Pinned = "pinned"

// State is the verdict, or Pinned.
func (g GateVerdict) State() string {
	if g.Pinned {
		return Pinned
	}
	return g.Verdict
}

// Overview is how one campaign stands. It may be one that only the command line has run.
type Overview struct {
	Name string
	// Campaign is nil if the server cannot launch it.
	Campaign *Campaign
	// Deleted says that only its runs are left, and that it needs nobody's attention.
	Deleted bool
	LastRun *Listed
	// Verdicts has the latest verdicts, newest first.
	Verdicts []GateVerdict
	// Findings counts them by state.
	Findings map[string]int
	// Active has the jobs that have yet to end, newest first.
	Active []Job
	// Next is zero without a schedule.
	Next time.Time
}
