//! The dashboard's HTTP server. Every request needs the token, and a `Host` that means this server.

use std::collections::VecDeque;
use std::net::{IpAddr, Shutdown, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use tautline_analysis::live::{Secret, port};
use tautline_render::live::{Dashboard, SCRIPTS, View};
use tautline_render::report::{Source, render};
use tokio::sync::watch;

/// A further connection closes the oldest. A browser just opens another.
const MOST_CONNECTIONS: usize = 64;
/// How long open pages get to copy the history when the run has ended.
const COPYING: Duration = Duration::from_secs(5);

pub struct Server {
    /// With the token.
    pub url: String,
    shared: Arc<Shared>,
    /// Gets a message from each page that has copied the history.
    copied: Receiver<()>,
}

/// What the handlers of requests share.
struct Shared {
    dashboard: Arc<Dashboard>,
    token: Secret,
    /// `TAUTLINE_TOKEN`, which a scraper can be given in advance.
    scraper_token: Option<Secret>,
    /// The host as the user named it.
    name: String,
    loopback: bool,
    /// Whether the run has ended. Each open page has a request that waits for it.
    ended: watch::Sender<bool>,
    copied: SyncSender<()>,
}

type Context = State<Arc<Shared>>;
type Answer = Result<Response, StatusCode>;

impl Server {
    /// Serves at `address`, for as long as the process lasts.
    pub fn start(address: Option<&str>, dashboard: Arc<Dashboard>) -> Result<Self> {
        let address = address.unwrap_or(port::PRIVATE);
        let listener = port::bind(address)?;
        let local = listener.local_addr()?;
        let (sender, copied) = mpsc::sync_channel(MOST_CONNECTIONS);
        let shared = Arc::new(Shared {
            dashboard,
            token: Secret::random()?,
            scraper_token: Secret::from_environment(),
            name: address.rsplit_once(':').map_or(address, |parts| parts.0).into(),
            loopback: local.ip().is_loopback(),
            ended: watch::Sender::new(false),
            copied: sender,
        });
        let url = format!("http://{}/{}/", port::from_here(local), shared.token.reveal());
        serve(listener, routes(shared.clone()))?;
        Ok(Self { url, shared, copied })
    }

    /// Tells the open pages that the run has ended, and waits until they have copied the history.
    pub fn close(self) {
        let (pages, deadline) = (self.shared.ended.receiver_count(), Instant::now() + COPYING);
        self.shared.ended.send_replace(true);
        for _ in 0..pages {
            let _ = self.copied.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        }
    }
}

fn routes(server: Arc<Shared>) -> Router {
    let mut routes = Router::new()
        .route("/{token}", get(add_slash))
        .route("/{token}/", get(shell))
        .route("/{token}/data", get(data))
        .route("/{token}/ending", get(ending).delete(note_copy))
        .route("/{token}/empty-report", get(empty_report))
        .route("/{token}/report", get(report))
        .route("/{token}/metrics", get(metrics))
        .route("/metrics", get(metrics));
    for (name, text) in SCRIPTS {
        let script = ([(header::CONTENT_TYPE, "text/javascript; charset=utf-8")], text);
        routes = routes.route(&format!("/{{token}}/{name}"), get(script));
    }
    routes.layer(middleware::from_fn_with_state(server.clone(), guard)).with_state(server)
}

/// Answers on a thread of its own.
fn serve(listener: TcpListener, routes: Router) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let mut open = VecDeque::new();
    let listener = listener.tap_io(move |socket| {
        open.extend(socket.as_fd().try_clone_to_owned().map(TcpStream::from));
        for oldest in open.drain(..open.len().saturating_sub(MOST_CONNECTIONS)) {
            let _ = oldest.shutdown(Shutdown::Both);
        }
    });
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, routes).await }));
    Ok(())
}

fn refusal(server: &Shared, request: &Request) -> Option<Response> {
    let field = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    if !field(header::HOST).is_some_and(|host| server.answers_to(host)) {
        let advice = "This server does not answer to that host name.\n";
        return Some((StatusCode::FORBIDDEN, advice).into_response());
    }
    let in_path = request.uri().path().split('/').nth(1).is_some_and(|it| server.token.is(it));
    let bearer = field(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|it| it.1);
    let known =
        |offered| server.scraper_token.iter().chain([&server.token]).any(|it| it.is(offered));
    let scrapes = request.uri().path() == "/metrics" && bearer.is_some_and(known);
    let advice = "Open the URL that tautline printed, with its token. Add `metrics` to it, or ask \
                  for /metrics with `Authorization: Bearer` and TAUTLINE_TOKEN.\n";
    let refusal = (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], advice);
    (!in_path && !scrapes).then(|| refusal.into_response())
}

async fn guard(State(server): Context, request: Request, next: Next) -> Response {
    if let Some(refusal) = refusal(&server, &request) {
        return refusal;
    }
    let mut response = next.run(request).await;
    response.headers_mut().extend(
        [
            (header::CACHE_CONTROL, "no-store"),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::X_FRAME_OPTIONS, "DENY"),
        ]
        .map(|(name, value)| (name, HeaderValue::from_static(value))),
    );
    response
}

impl Shared {
    /// A page of another site can point a name of its own at this address, but not an address.
    fn answers_to(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        match authority.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || !self.loopback,
            Err(_) => {
                ["localhost", &self.name].iter().any(|it| authority.host().eq_ignore_ascii_case(it))
            }
        }
    }
}

/// The page finds its scripts and data beside its own URL, so that must end in a slash.
async fn add_slash(State(server): Context) -> Redirect {
    Redirect::temporary(&format!("{}/", server.token.reveal()))
}

async fn shell() -> Answer {
    Ok(html(Source::Module("./main.js"))?.into_response())
}

async fn data(State(server): Context, Query(view): Query<View>) -> Answer {
    let json = serde_json::to_vec(&server.dashboard.data(&view)).map_err(broken)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}

/// Answers like `data`, but only once the run has ended.
async fn ending(State(server): Context, view: Query<View>) -> Answer {
    let mut ended = server.ended.subscribe();
    ended.wait_for(|&ended| ended).await.map(drop).map_err(broken)?;
    data(State(server), view).await
}

async fn note_copy(State(server): Context) -> StatusCode {
    // The process may exit as soon as it is told. The server has one thread, so a new task runs only
    // once this answer has been written.
    tokio::spawn(async move { server.copied.try_send(()) });
    StatusCode::OK
}

async fn empty_report() -> Answer {
    Ok(html(Source::Empty)?.into_response())
}

async fn report(State(server): Context, Query(view): Query<View>) -> Answer {
    let page = server.dashboard.report(&view).ok_or(StatusCode::NOT_FOUND)?;
    let download = [(header::CONTENT_DISPOSITION, "attachment; filename=\"tautline-report.html\"")];
    Ok((download, html(Source::Embedded(&page))?).into_response())
}

async fn metrics(State(server): Context) -> Answer {
    let text = server.dashboard.metrics();
    let kind =
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((kind, text.map_err(broken)?).into_response())
}

fn html(source: Source<'_>) -> Result<Html<Vec<u8>>, StatusCode> {
    let mut html = Vec::new();
    render(&mut html, source).map(|()| Html(html)).map_err(broken)
}

/// Writing to memory does not fail.
fn broken<E>(_: E) -> StatusCode {
    StatusCode::INTERNAL_SERVER_ERROR
}
