; Installs for one user. The projects are in that user's own folder, which nothing here touches.
Target amd64-unicode
Name "fenlei ${VERSION}"
OutFile "${OUTPUT}"
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor zlib

!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\fenlei"
!define LAUNCHER "$INSTDIR\启动 fenlei.exe"
InstallDir "$LOCALAPPDATA\Programs\fenlei"
InstallDirRegKey HKCU "${KEY}" "InstallLocation"

!include LogicLib.nsh
!include MUI2.nsh
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${LAUNCHER}"
!define MUI_FINISHPAGE_TEXT "以后双击桌面上的“fenlei 文本分类”即可打开。用完后关闭它的黑色窗口即可退出。"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "即将卸载 fenlei。您的项目和标签会保留在 $PROFILE\fenlei-projects。"
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE SimpChinese

; Removed whole, since one release's modules would break another's. A program that is running
; cannot be opened for writing.
!macro RemovePython
  ${DoWhile} ${FileExists} "$INSTDIR\fenlei-python\python.exe"
    ClearErrors
    FileOpen $0 "$INSTDIR\fenlei-python\python.exe" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "fenlei 正在运行。请先关闭它的黑色窗口，再点“重试”。" /SD IDCANCEL IDRETRY +2
    Abort
  ${Loop}
  RMDir /r "$INSTDIR\fenlei-python"
!macroend

Section
  !insertmacro RemovePython
  SetOutPath "$INSTDIR"
  File /r "${BUNDLE}/*"
  WriteUninstaller "$INSTDIR\卸载 fenlei.exe"

  CreateDirectory "$SMPROGRAMS\fenlei"
  CreateShortcut "$DESKTOP\fenlei 文本分类.lnk" "${LAUNCHER}"
  CreateShortcut "$SMPROGRAMS\fenlei\fenlei 文本分类.lnk" "${LAUNCHER}"
  CreateShortcut "$SMPROGRAMS\fenlei\使用指南.lnk" "$INSTDIR\使用指南.html"

  WriteRegStr HKCU "${KEY}" "DisplayName" "fenlei 文本分类"
  WriteRegStr HKCU "${KEY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${KEY}" "DisplayIcon" "${LAUNCHER}"
  WriteRegStr HKCU "${KEY}" "InstallLocation" "$INSTDIR"
  WriteRegStr HKCU "${KEY}" "UninstallString" '"$INSTDIR\卸载 fenlei.exe"'
  WriteRegDWORD HKCU "${KEY}" "NoModify" 1
  WriteRegDWORD HKCU "${KEY}" "NoRepair" 1
SectionEnd

; File by file, since people keep their own files in any folder.
Section Uninstall
  !insertmacro RemovePython
  Delete "${LAUNCHER}"
  Delete "$INSTDIR\fenlei.cmd"
  Delete "$INSTDIR\licences.txt"
  Delete "$INSTDIR\使用指南.html"
  Delete "$INSTDIR\卸载 fenlei.exe"
  RMDir "$INSTDIR"

  Delete "$DESKTOP\fenlei 文本分类.lnk"
  Delete "$SMPROGRAMS\fenlei\fenlei 文本分类.lnk"
  Delete "$SMPROGRAMS\fenlei\使用指南.lnk"
  RMDir "$SMPROGRAMS\fenlei"
  DeleteRegKey HKCU "${KEY}"
SectionEnd
