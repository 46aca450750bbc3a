// @ts-check
// What a page holds according to Chromium, found without any of pillion's code.
import { chromium } from 'playwright-core';
import { chromeArgs, chromePath, controls, viewport } from '../drivers/common.mjs';

export async function launch() {
  const browser = await chromium.launch({ executablePath: chromePath(), args: chromeArgs });
  return { page: await browser.newPage({ viewport }), close: () => browser.close() };
}

/**
 * @param {import('playwright-core').Page} page
 * @returns {Promise<import('./compare.mjs').Reference>}
 */
export async function read(page) {
  const session = await page.context().newCDPSession(page);
  const { nodes } = await session.send('Accessibility.getFullAXTree');
  await session.detach();
  return {
    controls: nodes
      .filter((node) => !node.ignored && controls.has(node.role?.value))
      .map((node) => ({ role: node.role?.value, name: node.name?.value ?? '' })),
    texts: await page.evaluate(visibleTexts),
  };
}

// Runs in the page, so it can use nothing outside itself.
function visibleTexts() {
  /** @param {Element} element */
  function clipsToAPixel(element) {
    const { overflowX, overflowY, clip, clipPath } = getComputedStyle(element);
    const { width, height } = element.getBoundingClientRect();
    const [top = 0, right = Infinity, bottom = Infinity, left = 0] = clip.match(/-?[\d.]+px|auto/g)?.map(parseFloat) ?? [];
    return (
      (overflowX !== 'visible' && width <= 1) ||
      (overflowY !== 'visible' && height <= 1) ||
      right - left <= 1 ||
      bottom - top <= 1 ||
      /^inset\((50|100)%\)/.test(clipPath)
    );
  }

  /** @param {Element} element */
  function hidesContent(element) {
    const { display, opacity } = getComputedStyle(element);
    if (display === 'contents') return false;
    // The overflow of these two belongs to the viewport.
    const isRoot = element === document.documentElement || element === document.body;
    return !element.checkVisibility() || opacity === '0' || (!isRoot && clipsToAPixel(element));
  }

  /** @param {Text} node */
  function isOnThePage(node) {
    const range = new Range();
    range.selectNodeContents(node);
    return [...range.getClientRects()].some((box) => box.width > 0 && box.height > 0 && box.right + scrollX > 0 && box.bottom + scrollY > 0);
  }

  /**
   * @param {Element} element
   * @returns {import('./compare.mjs').VisibleText[]}
   */
  function walk(element) {
    if (hidesContent(element)) return [];
    const { visibility, textTransform } = getComputedStyle(element);
    return [...(element.shadowRoot?.childNodes ?? []), ...element.childNodes].flatMap((node) => {
      if (node instanceof Element) return walk(node);
      const shown = node instanceof Text && node.data.trim() && visibility === 'visible' && isOnThePage(node);
      return shown ? [{ text: node.data, anyCase: textTransform !== 'none' }] : [];
    });
  }

  return walk(document.documentElement);
}
