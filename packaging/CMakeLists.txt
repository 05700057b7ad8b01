include(GNUInstallDirs)

add_subdirectory(standalone)

install(TARGETS berth)
file(CREATE_LINK berth ${CMAKE_CURRENT_BINARY_DIR}/kubectl-berth SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kubectl-berth TYPE BIN)
install(PROGRAMS completions/kubectl_complete-berth TYPE BIN)
install(FILES completions/berth.bash RENAME berth
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completions/berth.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
# Debian's zsh looks in the first of these below /usr, and every zsh in the second below /usr/local.
install(FILES completions/berth.zsh RENAME _berth
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES completions/berth.zsh RENAME _berth
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

# The README's links hold there too.
install(FILES ../CHANGELOG.md ../CONTRIBUTING.md ../LICENSE ../README.md TYPE DOC)
install(FILES ../LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ../deploy ../docs ../examples TYPE DOC)

# The manual page comes from the built program, and the units depend on the prefix, which
# `cmake --install --prefix` and CPack choose late.
install(CODE "
  set(berth \"$<TARGET_FILE:berth>\")
  set(scratch \"${CMAKE_CURRENT_BINARY_DIR}\")
  set(BERTH_UNIT_BINDIR \"${CMAKE_INSTALL_BINDIR}\")
  set(BERTH_UNIT_DOCDIR \"${CMAKE_INSTALL_DOCDIR}\")")
install(SCRIPT generate.cmake)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/berth.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/berth-placement.service
              ${CMAKE_CURRENT_BINARY_DIR}/berth-nova-scheduler.service
        DESTINATION lib/systemd/system)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The berth project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "cluster scheduler for Kubernetes and OpenStack")
set(CPACK_PACKAGE_DESCRIPTION
    "berth never overbooks a machine and can always show its books. It answers
scheduling questions from files or a live cluster, and stands in for
kube-scheduler, OpenStack Placement and nova-scheduler.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# SOCI loads its drivers by name, so no tool sees these.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "ca-certificates, libsoci-sqlite3-4.0, libsoci-postgresql4.0")
include(CPack)
