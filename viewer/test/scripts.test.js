// A Python program in the viewer.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { launchBrowser, withViewer } from './browser.js';
import { exportAs, python, report } from './recordings.js';

const browser = await launchBrowser();

await test('a script has its own colour, its files and its lines, and the interpreter is folded', () =>
  withViewer(browser, [exportAs('.html', python()), '#tab=source'], async (viewer) => {
    assert.ok((await viewer.texts('#legend span')).includes('script'));
    const root = await viewer.point(0.3, 1);
    assert.match(root[0], /^<module>/);
    const [colour] = await viewer.coloursInRow(await viewer.rowOf('main', 0.3));
    const [red, green, blue] = [0, 8, 16].map((shift) => (colour >>> shift) & 255);
    assert.ok(green > red + 40 && green > blue, `${[red, green, blue]} is not green`);

    const { entries } = report(python());
    for (const file of ['app.py', 'helper.py']) {
      const name = `work [in ${file}]`;
      const entry = entries.find((each) => each.name === 'work' && each.module.endsWith(`/${file}`));
      await viewer.select(name);
      const row = '#functions [aria-selected=true]';
      assert.deepEqual(await viewer.rows(row), [[name, entry.self_weight, entry.total_weight]]);
      assert.deepEqual(await viewer.texts(`${row} .module`), [file]);
      assert.match((await viewer.texts('.hottest code'))[0], new RegExp(`the hot line of ${file}`));
    }
  }));

await test('--native shows the interpreter', () =>
  withViewer(browser, [exportAs('.html', python(), '--native')], async (viewer) => {
    assert.equal((await viewer.point(0.3, 1))[0], '_start');
    assert.ok((await viewer.rowOf('main', 0.3)) > (await viewer.rowOf('PyEval_EvalCode', 0.3)));
  }));

await browser.close();
