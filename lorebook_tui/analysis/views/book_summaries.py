"""Each book's tokens a reply and its problems, for the browser."""

from collections import Counter
from pathlib import Path

from lorebook_tui.analysis.across.survey import run_survey, survey_of
from lorebook_tui.analysis.findings.check import ChatTally, check_folder
from lorebook_tui.analysis.findings.downloads import verdict_on
from lorebook_tui.loading.library import BookSummary
from lorebook_tui.loading.opening import Request, open_folder
from lorebook_tui.models.progress import Progress


def of_a_user_folder(request: Request, progress: Progress) -> dict[Path, BookSummary]:
    """The chats are replayed once for all the folder's books."""
    opened = open_folder(request, progress=progress)
    story, played = opened.story, run_survey(survey_of(opened, request, None), ChatTally, progress, [])
    findings = check_folder(story, opened.install, (), played, progress)
    problems = Counter(each.world for each in findings if each.is_problem)
    tokens = {book.name: book.tokens_a_reply for book in played.usage.by_book(story.entries.values()) if book.replies}
    return {
        book.path: BookSummary(tokens.get(name), played.usage.is_exact, problems[name])
        for name, book in story.books.items()
        if book.path
    }


def of_a_download(request: Request, progress: Progress) -> dict[Path, BookSummary]:
    verdict = verdict_on(request, progress)
    costs, problems = verdict.costs, sum(finding.is_problem for finding in verdict.findings)
    assert costs
    cost, basis = (costs.first_reply, "at first") if costs.first_reply else (costs.every_reply, "a reply")
    if not cost.tokens and costs.costliest_key:
        cost, basis = costs.costliest_key, "by one key"
    return {request.path: BookSummary(cost.tokens, costs.is_exact, problems, basis)}
