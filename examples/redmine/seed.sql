-- Sample data for a tracker that has been in use for two years: 6 projects, 80 people and 12,000 issues.
-- Half of all work is in the project "platform". start.sh sets the variables salt and digest.
begin;

-- prose returns the same words for the same key, so that every run has the same data.
create function pg_temp.prose(key bigint, length int) returns text language sql immutable as $$
  select string_agg(words[1 + abs(hashint8(key * 1000 + n)) % cardinality(words)], ' ' order by n)
  from generate_series(1, length) n,
    string_to_array('order basket delivery refund account upload printer queue backup release broken again since '
      'yesterday please check settings window message warehouse label price shows wrong empty', ' ') words
$$;

-- Nothing is mailed, and the default administrator cannot log in.
insert into settings (name, value) values ('notified_events', '--- []');
update users set status = 3 where login = 'admin';

insert into users (id, type, login, firstname, lastname, status, language, mail_notification, salt, hashed_password, created_on)
select 100 + n, 'User', case when n = 0 then 'tester' else 'person' || n end, 'Person', 'No. ' || n, 1, 'en', 'none',
  :'salt', case when n = 0 then :'digest' else '' end, now() - interval '2 years'
from generate_series(0, 79) n;
insert into email_addresses (user_id, address, is_default, created_on, updated_on)
select id, login || '@example.com', true, now(), now() from users where id >= 100;

insert into projects (id, identifier, name, description, lft, rgt, created_on, updated_on)
select n, name, initcap(name), pg_temp.prose(n, 15), 2 * n - 1, 2 * n, now() - interval '2 years', now()
from unnest(array['platform', 'billing', 'mobile', 'search', 'support', 'website']) with ordinality as p (name, n);
insert into projects_trackers (project_id, tracker_id) select projects.id, trackers.id from projects cross join trackers;
insert into enabled_modules (project_id, name)
select id, unnest(array['issue_tracking', 'time_tracking', 'wiki', 'calendar']) from projects;
insert into members (project_id, user_id, created_on)
select projects.id, users.id, now() from projects cross join users
where users.id >= 100 and (projects.id = 1 or users.id = 100 or users.id % 5 + 2 = projects.id);
insert into member_roles (member_id, role_id) select members.id, roles.id from members join roles on roles.name = 'Developer';

-- The platform has a release every month. The last two are still open.
insert into versions (id, project_id, name, effective_date, status, created_on, updated_on)
select n, 1, '1.' || n, current_date + (n - 23) * 30, case when n <= 22 then 'closed' else 'open' end, now(), now()
from generate_series(1, 24) n;

insert into issues (id, root_id, lft, rgt, project_id, fixed_version_id, tracker_id, status_id, priority_id, author_id,
  assigned_to_id, subject, description, estimated_hours, start_date, created_on, updated_on)
select n, n, 1, 2, case when n % 2 = 0 then 1 else 2 + n % 5 end, case when n % 2 = 0 then 1 + (n - 1) / 500 end, 1 + n % 3,
  case when n > 11000 or n % 9 = 0 then 1 else 5 end, (select id from enumerations where type = 'IssuePriority' and is_default),
  100 + n % 80, 100 + n / 7 % 80, initcap(pg_temp.prose(n, 5)), pg_temp.prose(-n, 50) || E'\n\nLike #' || (1 + n / 2) || '.',
  1 + n % 12, created::date, created, created + interval '1 hour'
from generate_series(1, 12000) n, lateral (select localtimestamp - (12002 - n) * interval '85 minutes') as t (created);
insert into issue_relations (issue_from_id, issue_to_id, relation_type)
select n, n + 2, 'blocks' from generate_series(4, 11990, 4) n;

-- Each issue has two comments, and one has 120.
insert into journals (journalized_type, journalized_id, user_id, notes, created_on)
select 'Issue', id, 100 + (id + n) % 80, pg_temp.prose(id * 200 + n, 25) || ' #' || (1 + id / (n + 1)), created_on + n * interval '20 seconds'
from issues, generate_series(1, case when id = 11996 then 120 else 2 end) n;

insert into time_entries (project_id, issue_id, user_id, author_id, activity_id, hours, spent_on, tyear, tmonth, tweek, created_on, updated_on)
select project_id, id, assigned_to_id, assigned_to_id, (select min(id) from enumerations where type = 'TimeEntryActivity'), 1 + id % 6,
  start_date, date_part('year', start_date), date_part('month', start_date), date_part('week', start_date), created_on, created_on
from issues;

-- The wiki has short notes, and one long runbook.
insert into wikis (id, project_id, start_page) select id, id, 'Home' from projects;
insert into wiki_pages (id, wiki_id, title, created_on)
select n, 1, case n when 1 then 'Home' when 2 then 'Runbook' else 'Meeting_' || n end, now() from generate_series(1, 30) n;
insert into wiki_contents (page_id, author_id, version, updated_on, text)
select id, 100, 1, now(), string_agg(format(E'h2. Step %s\n\n%s, see #%s and [[Runbook]].', n, pg_temp.prose(id * 500 + n, 50), id * n), E'\n\n' order by n)
from wiki_pages, generate_series(1, case when title = 'Runbook' then 100 else 1 + id % 3 end) n
group by id;

select setval(pg_get_serial_sequence(name, 'id'), 20000)
from unnest(array['users', 'projects', 'versions', 'issues', 'wikis', 'wiki_pages']) name;
commit;
analyze;
