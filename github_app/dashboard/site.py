"""The addresses. Every page is reached through the same two checks: who asks, and for what."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from github_app.dashboard import names
from github_app.dashboard.access import Access
from github_app.dashboard.pages import (
    change,
    diff,
    exceptions,
    history,
    home,
    journal,
    line,
    plans,
    report,
    run,
    stuck,
    trends,
)
from github_app.dashboard.rendering import HEADERS, Renderer, attachment
from github_app.dashboard.sign_in import SignIn
from github_app.dashboard.viewer import Viewer
from github_app.dashboard.visit import BadQuery, Download, Missing, Page, Survey, Visit
from github_app.manifest import SIGN_IN_CALLBACK
from github_app.settings import Settings
from handlers.services import Services
from ledger.work import Repo
from policies.model.records import ENDED

RETRY_SECONDS = 5

Make = Callable[[Visit], Page | Download]


def _of_one(make: Callable[[Survey], Page]) -> Callable[[Visit], Page]:
    return lambda visit: make(Survey(visit.request, visit.services, {visit.repo.id: visit.repo}))


def _with_ending(visit: Visit, page: Page | Download) -> Page | Download:
    """Every page of a change says in its head how that ended."""
    if isinstance(page, Page) and (shown := page.values.get("change")) and shown.state in ENDED:
        page.values["ending"] = visit.ending(shown)
    return page


SURVEYS: dict[str, Callable[[Survey, Viewer], Page]] = {
    "/": home.page,
    "/stuck": lambda survey, _: stuck.page(survey),
    "/exceptions": lambda survey, _: exceptions.page(survey),
    "/trends": lambda survey, _: trends.page(survey),
    "/history": lambda survey, _: history.page(survey),
}
PAGES: dict[str, Make] = {
    "": line.page,
    "/history": _of_one(history.page),
    "/trends": _of_one(trends.page),
    "/report": report.form,
    "/report/download": report.download,
    "/journal": journal.of_repository,
    "/journal/{entry}": journal.entry,
    "/runs/{run}": run.page,
    "/{number}": change.page,
    "/{number}/diff": diff.page,
    "/{number}/plans": plans.page,
    "/{number}/journal": journal.of_change,
}


def routes(services: Services, settings: Settings) -> list[Route]:
    site = Site(services, settings)
    return [
        *(Route(path, partial(site.survey_page, page)) for path, page in SURVEYS.items()),
        Route("/auth/sign-in", site.sign_in.start),
        Route(SIGN_IN_CALLBACK, site.sign_in.finish),
        Route("/auth/sign-out", site.sign_in.end, methods=["POST"]),
        Route("/static/{name}", site.renderer.static),
        *(
            Route("/r/{owner}/{name}" + path, partial(site.repository_page, page))
            for path, page in PAGES.items()
        ),
    ]


class Site:
    def __init__(self, services: Services, settings: Settings) -> None:
        self._services = services
        self._own_url, self._web_url = settings.own_url, settings.web_url
        self._access = Access(services.github)
        self.renderer = Renderer(settings.own_url, settings.web_url, services.operator.currency)
        self.sign_in = SignIn(settings, self.renderer)

    def survey_page(self, make: Callable[[Survey, Viewer], Page], request: Request) -> Response:
        if not (login := self.sign_in.login(request)):
            return self._invitation(request)
        seen = self._access.among(login, names.in_use(self._services.store))
        only = request.query_params.get("repo", "").lower()
        repos = {repo.id: repo for repo in seen.repos if only in ("", repo.full_name.lower())}
        if only and not repos and seen.is_whole:
            return self.renderer.page("no_repository.html", 404, login=login)
        viewer = Viewer(login, seen.permissions, self._access)
        common = {"login": login, "choices": seen.repos, "only": only, "is_whole": seen.is_whole}
        return self._show(lambda: make(Survey(request, self._services, repos), viewer), common)

    def repository_page(self, make: Make, request: Request) -> Response:
        if not (login := self.sign_in.login(request)):
            return self._invitation(request)
        name, store = "{owner}/{name}".format_map(request.path_params), self._services.store
        answers: list[bool] = []
        for find in (names.named, names.once_named):
            for repo in find(store, name):
                permission = self._access.to(login, repo)
                answers.append(permission is not None)
                if permission and permission.can_write and all(answers):
                    return self._enter(make, request, login, repo, name)
        if not answers and (stand_in := names.any_served(store)):
            answers.append(self._access.can_ask(login, name, stand_in))
        if all(answers):
            return self.renderer.page("no_repository.html", 404, login=login)
        response = self.renderer.page("no_answer.html", 503, login=login, seconds=RETRY_SECONDS)
        response.headers.update(dict.fromkeys(("Retry-After", "Refresh"), str(RETRY_SECONDS)))
        return response

    def _enter(self, make: Make, request: Request, login: str, repo: Repo, name: str) -> Response:
        if repo.full_name.lower() != name.lower():
            rest = quote(request.scope["path"].partition(f"/r/{name}")[2])
            query = request.url.query and f"?{request.url.query}"
            # Not for good: the old name may be given to another repository.
            return RedirectResponse(
                f"{self._own_url}/r/{repo.full_name}{rest}{query}", 307, HEADERS
            )
        common = {"login": login, "repo": repo, "github": f"{self._web_url}/{repo.full_name}"}
        visit = Visit(request, self._services, repo)
        return self._show(lambda: _with_ending(visit, make(visit)), common)

    def _show(self, make: Callable[[], Page | Download], common: dict[str, Any]) -> Response:
        try:
            page = make()
        except Missing as missing:
            return self.renderer.page("missing.html", 404, message=str(missing), **common)
        except BadQuery as bad:
            return self.renderer.page("bad_query.html", 400, message=str(bad), **common)
        if isinstance(page, Download):
            return attachment(page.name, page.content)
        values = common | page.values
        values["is_whole"] = common.get("is_whole", True) and values.get("is_whole", True)
        return self.renderer.page(page.template, page.status, **values)

    def _invitation(self, request: Request) -> Response:
        path, query = request.url.path, request.url.query
        then = f"{path}?{query}" if query else path
        return self.sign_in.invitation(then, status=200 if path == "/" else 401)
