/* A material drawn with blend state that another left behind: a glow's, a light map's, a cursor's. */
#include "glfault.h"

static struct { GLint enabled, source, target, source_alpha, target_alpha, equation, equation_alpha; } saved;

void spoil_blending(void) {
  static const GLenum MODES[][3] = {
    {GL_ONE, GL_ONE, GL_FUNC_ADD},                  /* additive */
    {GL_ONE, GL_ONE_MINUS_SRC_COLOR, GL_FUNC_ADD},  /* screen */
    {GL_DST_COLOR, GL_ZERO, GL_FUNC_ADD},           /* multiply */
    {GL_DST_COLOR, GL_SRC_COLOR, GL_FUNC_ADD},      /* multiply twice over */
    {GL_ONE, GL_ONE, GL_FUNC_REVERSE_SUBTRACT},     /* subtract */
    {GL_ONE_MINUS_DST_COLOR, GL_ZERO, GL_FUNC_ADD}, /* invert */
  };
  const GLenum *mode = MODES[SETTING(sizeof MODES / sizeof *MODES)];
  saved.enabled = GL(glIsEnabled)(GL_BLEND);
  saved.source = get(GL_BLEND_SRC_RGB), saved.target = get(GL_BLEND_DST_RGB);
  saved.source_alpha = get(GL_BLEND_SRC_ALPHA), saved.target_alpha = get(GL_BLEND_DST_ALPHA);
  saved.equation = get(GL_BLEND_EQUATION_RGB), saved.equation_alpha = get(GL_BLEND_EQUATION_ALPHA);
  GL(glEnable)(GL_BLEND);
  GL(glBlendFunc)(mode[0], mode[1]);
  GL(glBlendEquation)(mode[2]);
}

void mend_blending(void) {
  if (!saved.enabled) GL(glDisable)(GL_BLEND);
  GL(glBlendFuncSeparate)(saved.source, saved.target, saved.source_alpha, saved.target_alpha);
  GL(glBlendEquationSeparate)(saved.equation, saved.equation_alpha);
}
