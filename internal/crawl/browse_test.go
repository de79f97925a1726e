package crawl

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/testbed/need"
)

const bearer = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.Xk2v9QpL7mWb3RtY8cNsD4fGh"

// shopScript draws a shop. It keeps its token in memory, and tries the ways out of the origin that a page has.
const shopScript = `
let token;
const api = (path, options) => fetch("/api" + path, {headers: {Authorization: "Bearer " + token}, ...options}).then(r => r.json());
const show = html => document.body.innerHTML = html;
async function draw() {
	const route = location.hash.slice(1);
	if (!token) {
		show('<form><input type="email"><input type="password"><button>Sign in</button></form><p></p>');
		document.forms[0].onsubmit = async event => {
			event.preventDefault();
			const [email, password] = [...event.target].map(box => box.value);
			const reply = await api("/login", {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify({email, password})});
			token = reply.token;
			token ? draw() : document.querySelector("p").textContent = reply.error;
		};
		document.forms[0].noValidate = true;
	} else if (route.startsWith("/orders/")) {
		await api(route);
		api(route + "/seen", {method: "POST"});
		api(route + "/cancel");
		show('<h1>Order</h1><button>History</button><button>Delete</button>');
		const [history, remove] = document.querySelectorAll("button");
		history.onclick = () => api(route + "/history");
		remove.onclick = () => api(route + "/x");
	} else {
		const orders = await api("/orders?limit=20");
		show('<input type="search">' + orders.map(o => '<p><a href="#/orders/' + o.id + '">' + o.title + '</a></p>').join(""));
		document.querySelector("input").oninput = event => api("/orders?limit=20&q=" + event.target.value);
		fetch("ELSEWHERE/fetch");
		navigator.sendBeacon("/api/beacon");
		new WebSocket("ELSEWHERE/socket".replace("http", "ws"));
		new WebSocket(location.origin.replace("http", "ws") + "/socket");
		new Worker(URL.createObjectURL(new Blob(['fetch("ELSEWHERE/worker")'])));
	}
}
onhashchange = draw;
draw();`

func shop(elsewhere string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", pages(func(*http.Request) string { return `<script src="/app.js"></script>` }))
	mux.HandleFunc("/app.js", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.ReplaceAll(shopScript, "ELSEWHERE", elsewhere))
	})
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		var account struct{ Email, Password string }
		_, err := r.Cookie("visit")
		switch {
		case r.URL.Path == "/api/login" && json.NewDecoder(r.Body).Decode(&account) == nil && account.Email == "ann" && account.Password == password:
			http.SetCookie(w, &http.Cookie{Name: "visit", Value: "1", Path: "/", HttpOnly: true})
			fmt.Fprintf(w, `{"token": %q}`, bearer)
		case r.Header.Get("Authorization") != "Bearer "+bearer || err != nil:
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error": "We do not know you"}`)
		case r.URL.Path == "/api/orders":
			fmt.Fprint(w, `[{"id": 11, "title": "Blue kettle"}, {"id": 12, "title": "Red kettle"}]`)
		default:
			fmt.Fprint(w, `{"total": 1}`)
		}
	})
	return mux
}

func TestSinglePageAppIsCrawledInChromium(t *testing.T) {
	need.Program(t, "chromium", "chromium-browser", "google-chrome")
	useAccount(t, password)
	elsewhere := serve(t, http.NotFoundHandler())
	a := serve(t, shop(elsewhere.URL))
	w := crawled(t, a.options("/"))
	same(t, "the routes", w.routes(), "[/ /api/orders /api/orders/{order} /api/orders/{order}/history]")
	same(t, "the login's header", w.Auth.Headers, "map[Authorization:Bearer {token}]")
	holds(t, fmt.Sprint(w.read(t, "/api/orders").Query), "kettle", "limit:1..1000")
	holds(t, w.text, "post: /api/orders/{order}/seen")
	holds(t, strings.Join(w.Sources[0].Warnings, "\n"), "blocked its requests to "+elsewhere.URL)
	same(t, "what another origin got", elsewhere.asked(""), "[]")
	// One login is the browser's, and one proves the campaign's.
	same(t, "the writes", a.asked("POST"), "[POST /api/login POST /api/login]")
	for _, text := range []string{"cancel", "/x", "socket"} {
		same(t, "the requests with "+text, a.asked(text), "[]")
	}
	if strings.Contains(w.text, bearer) || strings.Contains(w.text, password) {
		t.Errorf("a credential is in\n%s", w.text)
	}

	useAccount(t, "not-the-password")
	_, err := Campaign(t.Context(), a.options("/"))
	holds(t, fmt.Sprint(err), `the app answered 401 Unauthorized and said "We do not know you"`)
}

func TestSinglePageAppWithoutChromiumSaysSo(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	useAccount(t, password)
	a := serve(t, shop("http://127.0.0.1:1"))
	holds(t, strings.Join(crawled(t, a.options("")).Sources[0].Warnings, "\n"), "single-page app, and there is no Chromium")
	_, err := Campaign(t.Context(), a.options("/"))
	holds(t, fmt.Sprint(err), "there is no Chromium")
}
