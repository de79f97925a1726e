package jobs

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // a container or Windows may have no zones

	"github.com/robfig/cron/v3"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// AddSchedule checks a timetable and stores it.
func (s *Service) AddSchedule(ctx context.Context, t result.Timetable) (result.Schedule, error) {
	t.Cron, t.Zone = strings.Join(strings.Fields(t.Cron), " "), cmp.Or(strings.TrimSpace(t.Zone), "UTC")
	t.Kind = cmp.Or(t.Kind, result.RunJob)
	schedule := result.Schedule{ID: engine.NewID(), Timetable: t}
	var err error
	if schedule.Next, err = next(t, time.Now()); err != nil {
		return schedule, err
	}
	if _, err := s.order(ctx, t.Launch); err != nil {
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
	times, err := cron.ParseStandard(t.Cron)
	if err != nil {
		return time.Time{}, fault.Input("`cron`: %w; write minute, hour, day, month and weekday (0 to 6), like \"30 2 * * *\"", err)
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

// wallClock returns the time in UTC at which a clock there shows what t's does.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}
