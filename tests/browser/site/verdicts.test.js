// A student's own code gets the terminal's verdict. tests/suite/clang/page.rs holds the engine to
// that over every verdict test; these go through the page.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { lab } from "../browser.js";
import { download, home, press, read, reports, sees, verdict, write } from "./site.js";

/** @import { Page } from "playwright-core" */

/** @type {(path: string) => string} */
const source = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

/** @type {(page: Page, flags: string) => Promise<void>} */
async function checkWith(page, flags) {
  await page.getByLabel("Flags").fill(flags);
  await page.keyboard.press("Enter");
}

test("types, unused includes, a byte order mark and a logarithm are as in a terminal", () =>
  read("playground.html", async (page) => {
    await write(page, `\uFEFF${source("clang/habits.cu")}`);
    for (const [kernel, flags, expected] of [
      ["sum_of_longs", "--op sum", "No error found"],
      ["argmax_into_size_t", "--op argmax", "No error found"],
      ["levels_by_logarithm", "--op sum --block 64", "dropped-input"],
    ]) {
      await checkWith(page, `--kernel ${kernel} ${flags}`);
      await sees(page, `${kernel} · playground.cu`);
      await verdict(page, expected);
      assert.match(await reports(page), /cannot find `helper_cuda.h`, `omp.h` and `wb.h`. Nothing needs them/);
    }
  }));

test("an answer with no includes gets the same mark in the page and from nvcc", () =>
  read("practice.html#exercise=count-overflow", async (page) => {
    const answer = lab("exercise", "solution", "count-overflow")
      .replace("(double)na * nb", "(uint64_t)na * nb")
      .replace("double step =", "std::swap(ua, ub); std::swap(ua, ub); double step =");
    assert.match(answer, /std::swap.*uint64_t/s);
    await write(page, answer);
    await verdict(page, "Passed");
    const { workspace } = await download(page, "no-includes");
    assert.match(lab("exercise", "grade", workspace, "--only", "count-overflow"), /1 of 1 passed/);
  }));

test("an error is explained in words that a page can act on", () =>
  read("playground.html", async (page) => {
    for (const [text, advice] of [
      ["__global__ void k(float *out) { *out = -FLT_MAX; }", "add `#include <float.h>`"],
      ['#include "mine.h"\n__global__ void k(float *out) { *out = mine(); }', "paste in what the kernel needs"],
      ["#include <cub/cub.cuh>\n__global__ void k(float *out) { cub::Sum add; }", "check this file in a terminal"],
      ["__global__ void k(const float *in, float *out) { *out = *in; }\nint main() {}", "To run the host too in a terminal"],
    ]) {
      await write(page, text);
      await sees(page, advice);
      assert.doesNotMatch(await reports(page), / -[ID]\b|lab setup/);
    }
  }));

test("a trace draws an argmax's indices, and takes flags of its own", () =>
  read("playground.html", async (page) => {
    await write(page, source("verdicts/arrays/argmax.cu"));
    await page.getByLabel("Flags").fill("--op argmax");
    await press(page, "Trace");
    await page.locator(".live .lab-stepper .memory:visible", { hasText: /score.*token/s }).waitFor();
    await press(page, "barrier");
    const tree = page.locator(".live .lab-stepper .tree:visible");
    await tree.filter({ hasText: /score\[.*token\[/s }).waitFor();
    await checkWith(page, "--op argmax --array token");
    await sees(page, "Not drawn: score");
    await verdict(page, "No error found");

    await page.goto(`${home}practice.html#exercise=count-overflow`);
    await press(page, "Check");
    await sees(page, "Not drawn");
    assert.doesNotMatch(await reports(page), /--array/);
  }));
