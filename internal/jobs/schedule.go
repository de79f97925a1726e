package jobs

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container or Windows may have no zones

	"github.com/robfig/cron/v3"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// AddSchedule checks a timetable and stores it. One that is stored already is not stored again.
func (s *Service) AddSchedule(ctx context.Context, t result.Timetable) (result.Schedule, error) {
	t.Cron, t.Zone = strings.Join(strings.Fields(t.Cron), " "), cmp.Or(strings.TrimSpace(t.Zone), "UTC")
	t.Kind = cmp.Or(t.Kind, result.RunJob)
	schedule := result.Schedule{ID: idOf(t), Timetable: t}
	if t.Kind == result.CrawlJob {
		return schedule, fault.Input("a crawl cannot be scheduled; launch one, and save its draft as a campaign")
	}
	var err error
	if schedule.Next, err = next(t, time.Now()); err != nil {
		return schedule, err
	}
	if _, err := s.order(ctx, t.Launch); err != nil {
		return schedule, err
	}
	if err := s.checkBaseline(ctx, t.Launch); err != nil {
		return schedule, err
	}
	return schedule, s.Store.AddSchedule(ctx, schedule)
}

// fire launches each schedule that is due. However many of its times have passed, it gets one job.
func (s *Service) fire(ctx context.Context, now time.Time) error {
	schedules, _, err := s.Store.Schedules(ctx, store.Filter{})
	for _, schedule := range schedules {
		if schedule.Next.After(now) {
			break
		}
		err = errors.Join(err, s.fireOne(ctx, schedule, now))
	}
	return err
}

func (s *Service) fireOne(ctx context.Context, schedule result.Schedule, now time.Time) error {
	following, err := next(schedule.Timetable, now)
	if err != nil {
		return err
	}
	// A campaign that has gone bad is queued all the same: its worker then leaves a failed job, where someone will see it.
	o, err := s.order(ctx, schedule.Launch)
	if err != nil && !fault.IsInput(err) {
		return err
	}
	o.Schedule = schedule.ID
	return s.Store.Fire(ctx, schedule, following, o, s.queue.add)
}

// next returns the first of a timetable's times after now. It goes by the zone's wall clock, so a
// time that autumn repeats comes once, and one that spring skips comes when the clock would have shown it.
func next(t result.Timetable, now time.Time) (time.Time, error) {
	zone, err := time.LoadLocation(t.Zone)
	if err != nil || t.Zone == "Local" {
		return time.Time{}, fault.Input("unknown zone %q; write it like Europe/Oslo or UTC", t.Zone)
	}
	if strings.Contains(t.Cron, "=") || strings.HasPrefix(t.Cron, "@every") {
		return time.Time{}, fault.Input("`cron` takes no zone and no interval; write five fields like \"30 2 * * *\", and set `zone`")
	}
	times, err := cron.ParseStandard(withSundayAsZero(t.Cron))
	if err != nil {
		return time.Time{}, fault.Input("`cron`: %w; write minute, hour, day, month and weekday (0 to 7, where both ends are Sunday), like \"30 2 * * *\"", err)
	}
	for wall := times.Next(wallClock(now.In(zone))); !wall.IsZero(); wall = times.Next(wall) {
		at := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), 0, 0, zone)
		at = at.Add(max(0, wall.Sub(wallClock(at))))
		if at.After(now) {
			return at.UTC(), nil
		}
	}
	return time.Time{}, fault.Input("`cron`: %q never comes; check its day and month", t.Cron)
}

var (
	// toSunday matches a weekday, or a range of them with a step, that ends on the Sunday after Saturday.
	toSunday = regexp.MustCompile(`(?i)^(?:([1-7]|mon|tue|wed|thu|fri|sat)-sun|([0-7]|sun|mon|tue|wed|thu|fri|sat)-7|(7))(?:/([1-7]))?$`)
	weekdays = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
)

// withSundayAsZero rewrites a cron line for the library, which counts weekdays only to 6. A crontab also takes 7 for Sunday.
func withSundayAsZero(line string) string {
	const weekdayField, sunday = 4, 7
	fields := strings.Fields(line)
	if len(fields) != weekdayField+1 {
		return line
	}
	var days []string
	for part := range strings.SplitSeq(fields[weekdayField], ",") {
		found := toSunday.FindStringSubmatch(part)
		if found == nil {
			days = append(days, part)
			continue
		}
		start := strings.ToLower(cmp.Or(found[1], found[2], found[3]))
		first, err := strconv.Atoi(start)
		if err != nil {
			first = slices.Index(weekdays, start)
		}
		step, _ := strconv.Atoi(cmp.Or(found[4], "1")) // it is one digit
		for day := first; day <= sunday; day += step {
			days = append(days, strconv.Itoa(day%sunday))
		}
	}
	fields[weekdayField] = strings.Join(days, ",")
	return strings.Join(fields, " ")
}

// wallClock returns the time in UTC at which a clock there shows what t's does.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}
